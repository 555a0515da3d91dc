--- WorkDSH for Neovim. The agent is in the language server; these modules only connect and draw.
---
--- server starts the client. buffers, edits and problems answer its requests. activity follows its
--- events and draws them in corner. commands is :WorkDSH, with chat, review and panel behind it.
local M = {}

---@class workdsh.Options
---@field cmd? string[] How to start the server.
---@field corner? boolean Show progress and messages in a corner; if false, through vim.notify.

---@type workdsh.Options
local defaults = { cmd = { "workdsh", "lsp" }, corner = true }

---@type workdsh.Options
M.options = defaults

--- Optional: the plugin works without it.
---@param options? workdsh.Options
function M.setup(options)
  for name, value in pairs(options or {}) do
    if defaults[name] == nil then
      error(("WorkDSH has no option `%s`. See :help workdsh-options."):format(name), 0)
    end
    vim.validate(name, value, type(defaults[name]))
  end
  M.options = vim.tbl_extend("force", defaults, options or {})
end

--- What the agent is doing, escaped for 'statusline'. Empty when it is idle.
---@return string
function M.status()
  local activity = package.loaded["workdsh.activity"]
  return activity and (activity.status():gsub("%%", "%%%%")) or ""
end

return M
