--- What other language servers and linters say about a buffer.
local buffers = require("workdsh.buffers")

local M = {}

--- A server that finds nothing new may say nothing, so the wait needs an end.
local MAX_WAIT_MS = 1500
--- Many servers clear their diagnostics first and send the new ones just after.
local SETTLE_MS = 100

--- The diagnostics in some lines (from 0), by default in all.
---@param buffer integer
---@param client vim.lsp.Client
---@param first? integer
---@param last? integer
---@return lsp.Diagnostic[]
function M.list(buffer, client, first, last)
  local own, found = vim.lsp.diagnostic.get_namespace(client.id), {}
  for _, item in ipairs(vim.diagnostic.get(buffer)) do
    local final = item.end_lnum or item.lnum
    if item.namespace ~= own and final >= (first or 0) and item.lnum <= (last or math.huge) then
      table.insert(found, {
        range = {
          start = { line = item.lnum, character = 0 },
          ["end"] = { line = final, character = 0 },
        },
        severity = item.severity,
        source = item.source,
        message = item.message,
      })
    end
  end
  return found
end

--- Suspends the request's coroutine, not the editor, until new diagnostics have come.
---@param buffer integer
local function await_diagnostics(buffer)
  local request, timer = coroutine.running(), assert(vim.uv.new_timer())
  local deadline = vim.uv.now() + MAX_WAIT_MS
  local function resume()
    vim.schedule(function()
      coroutine.resume(request)
    end)
    timer:close()
  end
  timer:start(MAX_WAIT_MS, 0, resume)
  vim.api.nvim_create_autocmd("DiagnosticChanged", {
    buffer = buffer,
    callback = function()
      if timer:is_closing() then
        return true
      end
      timer:start(math.max(0, math.min(SETTLE_MS, deadline - vim.uv.now())), 0, resume)
    end,
  })
  coroutine.yield()
end

---@param params { uri: string }
---@param client vim.lsp.Client
---@return lsp.Diagnostic[]
function M.latest(params, client)
  local buffer = buffers.find(params.uri)
  local others = vim.tbl_filter(function(other)
    return other.id ~= client.id
  end, vim.lsp.get_clients({ bufnr = buffer, _uninitialized = true }))
  local tick = vim.b[buffer].changedtick
  if #others > 0 and vim.b[buffer].workdsh_diagnosed ~= tick then
    vim.b[buffer].workdsh_diagnosed = tick
    for _, other in ipairs(others) do
      -- Neovim pulls diagnostics only for buffers that are in a window.
      if other.initialized and other:supports_method("textDocument/diagnostic", buffer) then
        local document = vim.lsp.util.make_text_document_params(buffer)
        other:request("textDocument/diagnostic", { textDocument = document }, nil, buffer)
      end
    end
    await_diagnostics(buffer)
  end
  return vim.api.nvim_buf_is_valid(buffer) and M.list(buffer, client) or {}
end

vim.api.nvim_create_autocmd("DiagnosticChanged", {
  group = vim.api.nvim_create_augroup("workdsh.problems", {}),
  desc = "Note which text the diagnostics are about",
  callback = function(event)
    if vim.api.nvim_buf_is_loaded(event.buf) then
      vim.b[event.buf].workdsh_diagnosed = vim.b[event.buf].changedtick
    end
  end,
})

return M
