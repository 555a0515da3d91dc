--- The split at the right edge, for chats, answers and pages.
local buffers = require("workdsh.buffers")
local corner = require("workdsh.corner")

local M = {}

---@param buffer integer
---@return boolean
function M.is_chat(buffer)
  local path = vim.fs.normalize(vim.api.nvim_buf_get_name(buffer), { expand_env = false })
  return path:find("/%.dsh/chats/[^/]+%.md$") ~= nil
end

---@param buffer integer
---@return integer window
local function window_for(buffer)
  local current = vim.api.nvim_get_current_win()
  if vim.fn.bufwinid(buffer) ~= -1 then
    return vim.fn.bufwinid(buffer)
  end
  for _, window in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
    -- Once the user has opened something else there, it is their window.
    local is_panel = vim.w[window].workdsh_panel == vim.api.nvim_win_get_buf(window)
    if is_panel and (window ~= current or vim.fn.mode(true) == "n") then
      vim.api.nvim_win_set_buf(window, buffer)
      vim.w[window].workdsh_panel = buffer
      return window
    end
  end
  local is_wide = vim.o.columns >= 120
  local window = vim.api.nvim_open_win(buffer, false, {
    win = -1,
    split = is_wide and "right" or "below",
    width = is_wide and math.floor(vim.o.columns * 0.45) or nil,
  })
  vim.w[window].workdsh_panel = buffer
  return window
end

--- Whatever is asked, the focus stays where it is while the user types or selects.
---@param buffer integer
---@param focus? boolean
---@param line? integer
function M.show(buffer, focus, line)
  if vim.fn.getcmdwintype() ~= "" then
    local later = vim.schedule_wrap(function()
      M.show(buffer, false, line)
    end)
    vim.api.nvim_create_autocmd("CmdwinLeave", { once = true, callback = later })
    return
  end
  local window = window_for(buffer)
  local options = vim.wo[window][0]
  options.wrap, options.linebreak, options.breakindent = true, true, true
  options.number, options.relativenumber, options.signcolumn = false, false, "no"
  if M.is_chat(buffer) then
    options.winbar = "WorkDSH%=%#Comment#Write at the end. Esc, Enter sends."
  end
  local is_idle = vim.fn.mode(true) == "n"
  if line and (is_idle or window ~= vim.api.nvim_get_current_win()) then
    vim.api.nvim_win_set_cursor(window, { math.min(line, vim.api.nvim_buf_line_count(buffer)), 0 })
  end
  if focus and is_idle then
    vim.api.nvim_set_current_win(window)
  end
end

--- One line is a message; more are a Markdown buffer that `q` closes.
---@param text string
function M.show_text(text)
  local lines = vim.split(vim.trim(text), "\r?\n")
  if #lines == 1 then
    return corner.say(lines[1])
  end
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  vim.bo[buffer].filetype, vim.bo[buffer].bufhidden = "markdown", "wipe"
  vim.bo[buffer].modifiable = false
  vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = buffer })
  M.show(buffer)
end

---@param params lsp.ShowDocumentParams
---@return lsp.ShowDocumentResult
function M.show_document(params)
  if params.external then
    return { success = vim.ui.open(params.uri) ~= nil }
  end
  local line = params.selection and params.selection.start.line + 1
  M.show(buffers.open(params.uri), params.takeFocus, line)
  return { success = true }
end

return M
