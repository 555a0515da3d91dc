--- A chat is a Markdown file that the server writes into. This shows it, and sends from it.
local activity = require("workdsh.activity")
local buffers = require("workdsh.buffers")
local corner = require("workdsh.corner")
local panel = require("workdsh.panel")
local server = require("workdsh.server")

local M = {}

--- The chat that was opened last, and the turn that was the latest then.
---@type { buffer: integer, turn: workdsh.Event? }?
local last

---@param buffer integer
local function show(buffer)
  last = { buffer = buffer, turn = activity.latest }
  corner.clear()
  panel.show(buffer, true, vim.api.nvim_buf_line_count(buffer))
end

--- Opens a session's chat, or a new one.
---@param session? string
---@param root? string
function M.open(session, root)
  server.execute("chat", { session = session, uri = root, show = false }, function(result)
    local buffer = buffers.open(result.uri)
    server.attach(buffer)
    show(buffer)
  end)
end

--- Goes to the conversation that the user had last.
function M.resume()
  local turn = activity.latest
  if last and last.turn == turn and vim.api.nvim_buf_is_loaded(last.buffer) then
    show(last.buffer)
  else
    M.open(turn and turn.session, turn and turn.root)
  end
end

function M.send()
  server.execute("chat", { send = vim.uri_from_bufnr(0) })
end

---@param buffer integer
function M.prepare(buffer)
  vim.bo[buffer].omnifunc = "v:lua.vim.lsp.omnifunc"
  vim.keymap.set("n", "<CR>", M.send, { buffer = buffer, desc = "Send to WorkDSH" })
end

return M
