--- The one language server of this Neovim. Each project is one of its workspace folders.
local activity = require("workdsh.activity")
local buffers = require("workdsh.buffers")
local corner = require("workdsh.corner")
local edits = require("workdsh.edits")
local panel = require("workdsh.panel")
local problems = require("workdsh.problems")
local review = require("workdsh.review")

local M = {}

--- The server refuses larger files, so there is no use in sending them.
local MAX_BYTES = 64 * 1024 * 1024

---@type integer?
local client_id
--- Commands that were given while the server was starting.
---@type fun()[]
local waiting = {}

---@return vim.lsp.Client?
function M.client()
  local client = client_id and vim.lsp.get_client_by_id(client_id)
  return client and not client:is_stopped() and client or nil
end

---@param answer fun(params: table, client: vim.lsp.Client): any
---@return lsp.Handler
local function handler(answer)
  return function(_, params, context)
    local client = vim.lsp.get_client_by_id(context.client_id)
    return client and answer(params, client) or vim.NIL
  end
end

local handlers = {
  ["workdsh/event"] = handler(activity.follow),
  ["workdsh/open"] = handler(function(params)
    M.attach(buffers.open(params.uri))
  end),
  ["workdsh/save"] = handler(buffers.save),
  ["workdsh/delete"] = handler(buffers.delete),
  ["workdsh/refresh"] = handler(buffers.refresh),
  ["workdsh/diagnostics"] = handler(problems.latest),
  ["workspace/applyEdit"] = handler(edits.apply),
  ["window/showDocument"] = handler(panel.show_document),
  ["window/showMessage"] = handler(function(params)
    corner.say(params.message, params.type <= vim.lsp.protocol.MessageType.Warning)
  end),
  ["textDocument/publishDiagnostics"] = function(err, params, context)
    -- Neovim would make a new buffer for the URI of an unnamed one.
    if vim.startswith(params.uri, "file:") then
      vim.lsp.diagnostic.on_publish_diagnostics(err, params, context)
    end
  end,
}

--- For a code action whose result the plugin shows better than the server can.
---@param name string
---@param show fun(result: any)
---@return fun(command: lsp.Command)
local function shown_here(name, show)
  return function(command)
    local arguments = (command.arguments or {})[1] --[[@as table]]
    M.execute(name, vim.tbl_extend("force", arguments, { show = false }), show)
  end
end

---@param method string
---@param buffer? integer
---@return boolean
local function another_serves(method, buffer)
  return vim.iter(vim.lsp.get_clients({ bufnr = buffer or 0 })):any(function(other)
    return other.id ~= client_id and other:supports_method(method, buffer)
  end)
end

--- A server on every file must not take over 'omnifunc' or the language's own list of symbols.
---@param client vim.lsp.Client
local function yield_to_others(client)
  local supports = client.supports_method
  ---@diagnostic disable-next-line: duplicate-set-field
  client.supports_method = function(self, method, buffer)
    if method == "textDocument/completion" and not (buffer and panel.is_chat(buffer)) then
      return false
    end
    return not (method == "workspace/symbol" and another_serves(method, buffer))
      and supports(self, method, buffer)
  end
end

--- Neovim maps K to hover on attaching. With nothing to show, K should still run 'keywordprg'.
---@param client vim.lsp.Client
---@param buffer integer
local function keep_keyword_lookup(client, buffer)
  local method = "textDocument/hover"
  local function look_up()
    if another_serves(method, buffer) then
      return vim.lsp.buf.hover()
    end
    local place = vim.lsp.util.make_position_params(0, client.offset_encoding)
    local reply = client:request_sync(method, place, 200, buffer)
    if reply and reply.result then
      return vim.lsp.buf.hover()
    end
    vim.api.nvim_feedkeys("K", "n", false)
  end
  for _, map in ipairs(vim.api.nvim_buf_get_keymap(buffer, "n")) do
    if map.lhs == "K" and map.desc == "vim.lsp.buf.hover()" then
      vim.keymap.set("n", "K", look_up, { buffer = buffer, desc = "Hover, or 'keywordprg'" })
    end
  end
end

--- The git root, else the current directory if the file is in it.
---@param buffer integer
---@return string?
local function root_of(buffer)
  local here = vim.fn.getcwd()
  local path = buffers.is_file(buffer) and vim.api.nvim_buf_get_name(buffer) or here
  return vim.fs.root(path, ".git") or (vim.fs.relpath(here, path) and here)
end

---@param client vim.lsp.Client
---@param buffer integer
local function add_folder(client, buffer)
  local root = root_of(buffer)
  local folders = client.workspace_folders or {}
  local function covers(folder)
    return root and vim.fs.relpath(vim.uri_to_fname(folder.uri), root) ~= nil
  end
  if root and not vim.iter(folders):any(covers) then
    local added = { { uri = vim.uri_from_fname(root), name = root } }
    client.workspace_folders = vim.list_extend(folders, added)
    local event = { added = added, removed = {} }
    client:notify("workspace/didChangeWorkspaceFolders", { event = event })
  end
end

---@param buffer integer
---@return vim.lsp.Client?
local function start(buffer)
  local cmd = require("workdsh").options.cmd or {}
  if vim.fn.executable(cmd[1]) == 0 then
    return nil
  end
  client_id = vim.lsp.start({
    name = "workdsh",
    cmd = function(dispatchers)
      return buffers.name_unnamed(vim.lsp.rpc.start(cmd, dispatchers))
    end,
    root_dir = root_of(buffer),
    handlers = handlers,
    commands = {
      ["workdsh.review"] = shown_here("review", review.open),
      ["workdsh.undo"] = shown_here("undo", review.undone),
    },
    capabilities = {
      -- Neovim warns when the servers of one buffer differ, and nearly all of them use UTF-16.
      general = { positionEncodings = { "utf-16" } },
      experimental = { workdsh = { events = true, files = true } },
    },
    on_init = function(client)
      yield_to_others(client)
      vim.schedule(function()
        for _, run in ipairs(waiting) do
          run()
        end
        waiting = {}
      end)
    end,
    on_attach = function(client, attached)
      add_folder(client, attached)
      keep_keyword_lookup(client, attached)
      if panel.is_chat(attached) then
        require("workdsh.chat").prepare(attached)
      end
    end,
    on_exit = vim.schedule_wrap(function()
      waiting = M.client() and waiting or {}
      activity.reset()
    end),
  }, { attach = false })
  -- After a crash the new server must know every open file, or it would write behind them.
  for _, open in ipairs(M.client() and vim.api.nvim_list_bufs() or {}) do
    M.attach(open)
  end
  return M.client()
end

--- Attaches a file's buffer, and starts the server if need be.
---@param buffer integer
function M.attach(buffer)
  if not buffers.is_file(buffer) or vim.bo[buffer].binary then
    return
  end
  local bytes = vim.api.nvim_buf_get_offset(buffer, vim.api.nvim_buf_line_count(buffer))
  local client = bytes <= MAX_BYTES and (M.client() or start(buffer))
  if client and not vim.lsp.buf_is_attached(buffer, client.id) then
    buffers.stamp(buffer)
    vim.lsp.buf_attach_client(buffer, client.id)
  end
end

--- Calls `use` once the server is up.
---@param use fun(client: vim.lsp.Client)
function M.with_client(use)
  local buffer = vim.api.nvim_get_current_buf()
  local client = M.client() or start(buffer)
  if not client then
    return corner.say("Cannot start the server. Run :checkhealth workdsh.", true)
  end
  local function run()
    if vim.api.nvim_buf_is_valid(buffer) then
      add_folder(client, buffer)
    end
    use(client)
  end
  if client.initialized then
    run()
  else
    table.insert(waiting, run)
  end
end

--- The URI by which the server finds the project of the current buffer.
---@return string
function M.place()
  return buffers.is_file(0) and vim.uri_from_bufnr(0) or vim.uri_from_fname(assert(root_of(0)))
end

--- Runs the command `workdsh.<name>` in the current buffer's project, and shows its error if any.
---@param name string
---@param arguments? table
---@param done? fun(result: any)
function M.execute(name, arguments, done)
  arguments = vim.tbl_extend("keep", arguments or {}, { uri = M.place() })
  M.with_client(function(client)
    local params = { command = "workdsh." .. name, arguments = { arguments } }
    client:request("workspace/executeCommand", params, function(err, result)
      if err then
        corner.say(err.message, true)
      elseif done then
        done(result)
      end
    end)
  end)
end

return M
