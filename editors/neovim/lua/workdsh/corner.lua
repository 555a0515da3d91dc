--- A small window in the corner that cannot get the focus. Unlike a message, it never raises a
--- hit-enter prompt, which would swallow a key and hold up the agent's edits.
local M = {}

local MAX_WIDTH = 60
local MESSAGE_MS = 8000

---@alias workdsh.Line { [1]: string, [2]: string } Text, and its highlight group.

local namespace = vim.api.nvim_create_namespace("workdsh.corner")
---@type workdsh.Line[], workdsh.Line[]
local progress, messages = {}, {}
---@type integer?
local window

---@param lines workdsh.Line[]
---@return integer buffer, integer width
local function fill(lines)
  local buffer, width, row = vim.api.nvim_create_buf(false, true), 12, 0
  vim.bo[buffer].bufhidden = "wipe"
  for _, line in ipairs(lines) do
    for text in vim.gsplit(line[1], "\n") do
      vim.api.nvim_buf_set_lines(buffer, row, -1, false, { text })
      vim.api.nvim_buf_set_extmark(buffer, namespace, row, 0, { line_hl_group = line[2] })
      width, row = math.max(width, vim.api.nvim_strwidth(text)), row + 1
    end
  end
  return buffer, math.min(width, MAX_WIDTH, math.max(1, vim.o.columns - 4))
end

local function draw()
  -- No window can be opened or closed from the command-line window; leaving it draws again.
  if vim.fn.getcmdwintype() ~= "" then
    return
  end
  if window and vim.api.nvim_win_is_valid(window) then
    vim.api.nvim_win_close(window, true)
  end
  local lines = vim.list_extend(vim.list_slice(messages), progress)
  if #lines > 0 then
    local buffer, width = fill(lines)
    -- A chat is written at the bottom, so the top is better unless the cursor is there.
    local cursor = vim.fn.screenpos(0, vim.fn.line("."), vim.fn.col("."))
    local at_top = cursor.row > vim.o.lines / 3 or cursor.col < vim.o.columns - width - 10
    window = vim.api.nvim_open_win(buffer, false, {
      relative = "editor",
      anchor = at_top and "NE" or "SE",
      row = at_top and 1 or vim.o.lines - vim.o.cmdheight - 1,
      col = vim.o.columns,
      width = width,
      height = 1,
      style = "minimal",
      border = "rounded",
      title = " WorkDSH ",
      focusable = false,
      noautocmd = true,
      zindex = 40,
    })
    vim.wo[window].wrap, vim.wo[window].linebreak = true, true
    vim.wo[window].winhighlight = "NormalFloat:Normal,FloatBorder:Comment"
    local height, room = vim.api.nvim_win_text_height(window, {}).all, math.max(1, vim.o.lines - 4)
    vim.api.nvim_win_set_height(window, math.min(height, room))
    if height > room then
      vim.api.nvim_win_set_config(window, { footer = " Cut short: see :WorkDSH chat " })
    end
  end
  if vim.fn.mode() == "c" then
    vim.cmd.redraw()
  end
end

--- The first line of a text, cut to a number of screen cells.
---@param text string
---@param width? integer
---@return string
function M.shorten(text, width)
  width = math.max(2, width or MAX_WIDTH)
  local line = vim.fn.strcharpart((text:match("[^\r\n]+") or ""):gsub("%c", " "), 0, width + 1)
  if vim.api.nvim_strwidth(line) <= width then
    return line
  end
  return vim.fn.matchstr(line, ("^.*\\%%<%dv"):format(width + 1)) .. "…"
end

--- Shows what is going on, until the next call.
---@param lines workdsh.Line[]
function M.show(lines)
  if require("workdsh").options.corner and not vim.deep_equal(lines, progress) then
    progress = lines
    draw()
  end
end

--- Shows a message for a few seconds.
---@param text string
---@param is_problem? boolean
function M.say(text, is_problem)
  text = text:gsub("^WorkDSH: ", "")
  if not require("workdsh").options.corner then
    vim.cmd.redraw() -- Or this message and the last would add up to a prompt.
    local level = is_problem and vim.log.levels.WARN or vim.log.levels.INFO
    return vim.notify(M.shorten("WorkDSH: " .. text, vim.v.echospace), level)
  end
  local message = { text, is_problem and "DiagnosticWarn" or "Normal" }
  messages = { message }
  draw()
  vim.defer_fn(function()
    if messages[1] == message then
      messages = {}
      draw()
    end
  end, is_problem and 2 * MESSAGE_MS or MESSAGE_MS)
end

--- Takes the last message away.
function M.clear()
  messages = {}
  draw()
end

vim.api.nvim_create_autocmd({ "VimResized", "TabEnter", "CmdwinLeave" }, {
  group = vim.api.nvim_create_augroup("workdsh.corner", {}),
  callback = function()
    vim.schedule(draw)
  end,
})

return M
