--- A turn's changes in a tab of their own: the quickfix list, and the current file in diff mode.
local buffers = require("workdsh.buffers")
local corner = require("workdsh.corner")

local M = {}

---@class workdsh.Change
---@field path string
---@field uri string
---@field before string|vim.NIL|nil
---@field diff string
---@field line integer

---@param change workdsh.Change
---@param filetype string
---@return integer buffer
local function earlier_text(change, filetype)
  local buffer = vim.api.nvim_create_buf(false, true)
  local text = type(change.before) == "string" and change.before or "" --[[@as string]]
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, vim.split(text:gsub("\r?\n$", ""), "\r?\n"))
  vim.api.nvim_buf_set_name(buffer, ("workdsh://before/%d/%s"):format(buffer, change.path))
  vim.bo[buffer].bufhidden, vim.bo[buffer].modifiable = "wipe", false
  vim.bo[buffer].syntax = filetype
  return buffer
end

---@param change workdsh.Change
---@return string
local function summary(change)
  local hunks = change.diff:match("\n@@.*") or change.diff
  local _, added = hunks:gsub("\n%+", "")
  local _, removed = hunks:gsub("\n%-", "")
  return ("%s+%d -%d"):format(type(change.before) == "string" and "" or "new, ", added, removed)
end

---@param result { message: string }
function M.undone(result)
  corner.say(result.message)
end

---@param result { files: workdsh.Change[] }
function M.open(result)
  local changes = result.files
  if #changes == 0 then
    return corner.say("The last turn changed no files.")
  end
  local by_buffer, items = {}, {}
  for index, change in ipairs(changes) do
    local buffer = buffers.find(change.uri)
    by_buffer[buffer] = change
    items[index] = { bufnr = buffer, lnum = change.line, text = summary(change) }
  end
  vim.fn.setqflist({}, " ", { title = "WorkDSH: changes", items = items })

  vim.cmd("tab sbuffer " .. buffers.open(changes[1].uri))
  local right = vim.api.nvim_get_current_win()
  local left = vim.api.nvim_open_win(0, false, { split = "left" })
  local compared
  local function compare()
    if not (vim.api.nvim_win_is_valid(left) and vim.api.nvim_win_is_valid(right)) then
      return true
    end
    local buffer = vim.api.nvim_win_get_buf(right)
    if by_buffer[buffer] and buffer ~= compared then
      compared = buffer
      vim.fn.win_execute(right, "diffoff!")
      vim.api.nvim_win_set_buf(left, earlier_text(by_buffer[buffer], vim.bo[buffer].filetype))
      vim.fn.win_execute(left, "diffthis")
      vim.fn.win_execute(right, "diffthis")
    end
  end
  compare()
  vim.api.nvim_create_autocmd("BufWinEnter", { nested = true, callback = compare })
  vim.cmd("botright copen " .. math.min(#changes + 1, 8))
  vim.api.nvim_set_current_win(right)
  vim.cmd("silent cfirst")
end

return M
