--- The server's edits. Neovim's own handler reports success for an edit that it skipped, does not
--- check version 0, and leaves a blank line after text that is added at the end.
local buffers = require("workdsh.buffers")

local M = {}

--- Any notification sends the pending didChange at once, and this one does nothing else.
---@param client vim.lsp.Client
local function flush(client)
  client:notify("$/setTrace", { value = "off" })
end

--- Sends the whole text, since Neovim's own notifications take a final newline for granted.
---@param buffer integer
---@param uri string
---@param client vim.lsp.Client
local function send_text(buffer, uri, client)
  local newline = ({ unix = "\n", dos = "\r\n", mac = "\r" })[vim.bo[buffer].fileformat]
  local text = table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), newline)
  flush(client)
  client:notify("textDocument/didChange", {
    textDocument = { uri = uri, version = vim.lsp.util.buf_versions[buffer] },
    contentChanges = { { text = text .. (vim.bo[buffer].eol and newline or "") } },
  })
end

---@param buffer integer
---@param change lsp.TextDocumentEdit
---@param client vim.lsp.Client
local function change_text(buffer, change, client)
  local had_eol, count = vim.bo[buffer].eol, vim.api.nvim_buf_line_count(buffer)
  local reaches_end = vim.iter(change.edits):any(function(edit)
    return edit.range["end"].line >= (had_eol and count or count - 1)
  end)
  -- To the protocol, an empty line follows the final newline. It is real for the time of the edit.
  if reaches_end and had_eol then
    vim.api.nvim_buf_set_lines(buffer, -1, -1, true, { "" })
  end
  vim.lsp.util.apply_text_edits(change.edits, buffer, client.offset_encoding)
  if reaches_end then
    local last = vim.api.nvim_buf_get_lines(buffer, -2, -1, true)[1]
    vim.bo[buffer].eol = last == "" and vim.api.nvim_buf_line_count(buffer) > 1
    if vim.bo[buffer].eol then
      vim.api.nvim_buf_set_lines(buffer, -2, -1, true, {})
    end
  end
  if not (had_eol and vim.bo[buffer].eol) then
    send_text(buffer, change.textDocument.uri, client)
  end
end

---@param change lsp.TextDocumentEdit
---@param client vim.lsp.Client
local function apply(change, client)
  local buffer, version = buffers.find(change.textDocument.uri), change.textDocument.version
  local current = type(version) ~= "number" or version == vim.lsp.util.buf_versions[buffer]
  assert(current, "the buffer has changed")
  -- The edit is one undo step, apart from what the user types before and after it.
  local close_undo_step = "let &g:undolevels = &g:undolevels"
  buffers.silently(buffer, close_undo_step)
  change_text(buffer, change, client)
  buffers.silently(buffer, close_undo_step)
end

---@param params lsp.ApplyWorkspaceEditParams
---@param client vim.lsp.Client
---@return lsp.ApplyWorkspaceEditResult
function M.apply(params, client)
  local applied, reason = pcall(function()
    for _, change in ipairs(params.edit.documentChanges) do
      apply(change --[[@as lsp.TextDocumentEdit]], client)
    end
  end)
  flush(client)
  return { applied = applied, failureReason = reason }
end

return M
