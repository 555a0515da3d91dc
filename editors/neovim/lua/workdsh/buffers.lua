--- Opening, reloading and saving buffers for the server, with no prompt and no change of focus.
local M = {}

--- The URI that Neovim sends for every unnamed buffer. So only one can be attached at a time.
local NO_NAME = "file://"
---@type integer?
local unnamed

---@param buffer integer
---@return boolean
function M.is_file(buffer)
  local name = vim.api.nvim_buf_is_loaded(buffer) and vim.api.nvim_buf_get_name(buffer) or ""
  return name ~= "" and vim.bo[buffer].buftype == "" and not name:find("^%a[%w+.-]+://")
end

---@return string
local function unnamed_uri()
  return ("untitled:Untitled-%d"):format(unnamed or 0)
end

--- Attaches an unnamed buffer in place of the last one, and returns its URI.
---@param buffer integer
---@param client vim.lsp.Client
---@return string
function M.attach_unnamed(buffer, client)
  local last = unnamed ~= buffer and unnamed
  if last and vim.lsp.buf_is_attached(last, client.id) and not M.is_file(last) then
    vim.lsp.buf_detach_client(last, client.id)
  end
  unnamed = buffer
  vim.lsp.buf_attach_client(buffer, client.id)
  return unnamed_uri()
end

--- Makes a connection send an `untitled:` URI for the unnamed buffer.
---@param rpc vim.lsp.rpc.PublicClient
---@return vim.lsp.rpc.PublicClient
function M.name_unnamed(rpc)
  local function naming(send)
    return function(method, params, ...)
      if params and params.textDocument and params.textDocument.uri == NO_NAME then
        params = vim.tbl_deep_extend("force", params, { textDocument = { uri = unnamed_uri() } })
      end
      return send(method, params, ...)
    end
  end
  rpc.request, rpc.notify = naming(rpc.request), naming(rpc.notify)
  return rpc
end

---@param uri string
---@return integer
function M.find(uri)
  return unnamed and uri == unnamed_uri() and unnamed or vim.uri_to_bufnr(uri)
end

---@param buffer integer
---@return string? # nothing if there is no such file
local function stamp_on_disk(buffer)
  local stat = vim.uv.fs_stat(vim.api.nvim_buf_get_name(buffer))
  return stat and ("%d.%d %d"):format(stat.mtime.sec, stat.mtime.nsec, stat.size)
end

--- Notes the state of the file that was just read or written. Neovim keeps its own note to itself,
--- and asks a question when that is out of date.
---@param buffer integer
function M.stamp(buffer)
  vim.b[buffer].workdsh_stamp = stamp_on_disk(buffer)
end

---@param buffer integer
---@return boolean
local function changed_on_disk(buffer)
  local stamp = stamp_on_disk(buffer)
  return stamp ~= nil and stamp ~= vim.b[buffer].workdsh_stamp
end

---@param buffer integer
---@param command string
---@return boolean succeeded
function M.silently(buffer, command)
  return vim.api.nvim_buf_call(buffer, function()
    return (pcall(vim.api.nvim_command, "silent " .. command))
  end)
end

---@param buffer integer
local function reload(buffer)
  if not M.is_file(buffer) or vim.bo[buffer].modified or not changed_on_disk(buffer) then
    return
  end
  -- :checktime keeps the cursor and the folds, but asks about a file that did not exist before.
  local autoread = vim.bo[buffer].autoread
  vim.bo[buffer].autoread = true
  M.silently(buffer, vim.b[buffer].workdsh_stamp and "checktime " .. buffer or "edit")
  vim.bo[buffer].autoread = autoread
  M.stamp(buffer)
end

--- Loads a file's buffer in the background.
---@param uri string
---@return integer
function M.open(uri)
  local buffer = M.find(uri)
  if vim.api.nvim_buf_is_loaded(buffer) then
    reload(buffer)
  else
    local shortmess = vim.o.shortmess
    vim.opt.shortmess:append("A") -- No report about a swap file.
    vim.cmd(("silent! call bufload(%d)"):format(buffer))
    vim.o.shortmess = shortmess
  end
  vim.bo[buffer].buflisted = true
  return buffer
end

---@param client vim.lsp.Client
function M.refresh(_, client)
  for buffer in pairs(vim.deepcopy(client.attached_buffers)) do
    reload(buffer)
  end
end

--- Leaves a file that something else has changed for the user to decide about.
---@param buffer integer
---@return boolean saved
local function write(buffer)
  if not vim.bo[buffer].modified then
    return true
  end
  if not M.is_file(buffer) or vim.bo[buffer].readonly or changed_on_disk(buffer) then
    return false
  end
  -- A file without a final newline stays so.
  local fixeol = vim.bo[buffer].fixeol
  vim.bo[buffer].fixeol = false
  local saved = M.silently(buffer, "lockmarks update ++p")
  vim.bo[buffer].fixeol = fixeol
  return saved
end

---@param params { uris: string[] }
---@return { failed: string[] }
function M.save(params)
  -- No buffer can be written from the command-line window. The turn goes on once they are saved.
  if vim.fn.getcmdwintype() ~= "" then
    local later = vim.schedule_wrap(function()
      M.save(params)
    end)
    vim.api.nvim_create_autocmd("CmdwinLeave", { once = true, callback = later })
    return { failed = params.uris }
  end
  local function fails(uri)
    return not write(M.find(uri))
  end
  return { failed = vim.tbl_filter(fails, params.uris) }
end

---@param params { uri: string }
function M.delete(params)
  local buffer = M.find(params.uri)
  vim.fs.rm(vim.uri_to_fname(params.uri), { force = true })
  -- Deleting a buffer would close its windows.
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    vim.api.nvim_win_call(window, function()
      vim.cmd("silent! enew!")
    end)
  end
  if vim.api.nvim_buf_is_valid(buffer) then
    vim.api.nvim_buf_delete(buffer, { force = true })
  end
end

return M
