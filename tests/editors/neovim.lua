-- What the user does in each case of tests/neovim.rs.

local function text(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer or 0, 0, -1, true), "\n")
end

local function disk(path)
  return vim.fn.readblob(path)
end

--- The text of every window.
local function screen()
  return vim
    .iter(vim.api.nvim_tabpage_list_wins(0))
    :map(vim.api.nvim_win_get_buf)
    :map(text)
    :join("\n")
end

local function wait(what, holds)
  assert(vim.wait(30000, holds, 5), ("timed out waiting for %s:\n%s"):format(what, screen()))
end

local function has(whole, part)
  assert(whole:find(part, 1, true), ("no %q in:\n%s"):format(part, whole))
end

local function same(found, wanted)
  assert(vim.deep_equal(found, wanted), vim.inspect(found) .. " is not " .. vim.inspect(wanted))
end

local function shows(part)
  wait(part, function()
    return screen():find(part, 1, true) ~= nil
  end)
end

local function keys(typed)
  vim.api.nvim_feedkeys(vim.keycode(typed), "xt", false)
end

local function client()
  return vim.lsp.get_clients({ name = "workdsh", bufnr = 0 })[1]
end

local function edit(path)
  vim.cmd.edit(path)
  wait("the server", function()
    return client() ~= nil
  end)
  return vim.api.nvim_get_current_buf()
end

--- Runs `act`, and waits for the next event of a type.
local function until_event(type, act)
  local came = false
  vim.api.nvim_create_autocmd("User", {
    pattern = "WorkDSHEvent",
    callback = function(event)
      came = came or event.data.type == type
    end,
  })
  act()
  wait(type, function()
    return came
  end)
end

local function task(command)
  until_event("turn_ended", function()
    vim.cmd(command)
  end)
end

--- The next picker takes the item whose label holds `part`.
local function will_pick(part)
  vim.ui.select = function(items, options, choose)
    local labels = vim.tbl_map(options.format_item, items)
    has(table.concat(labels, "\n"), part)
    choose(vim.iter(items):find(function(item)
      return options.format_item(item):find(part, 1, true)
    end))
  end
end

local cases = {}

function cases.story()
  local calc, window = edit("calc.py"), vim.api.nvim_get_current_win()
  local progress = ""
  vim.api.nvim_create_autocmd("LspProgress", {
    callback = function()
      progress = progress .. vim.lsp.status() .. require("workdsh").status()
    end,
  })
  keys("Go# AI: fix the failing test<Esc>")
  will_pick("Do this")
  vim.lsp.buf.code_action()
  shows(":WorkDSH allow")
  has(screen(), "git push")
  has(progress, "python3 -m unittest")
  local status_line = vim.api.nvim_eval_statusline("%{%v:lua.require'workdsh'.status()%}", {})
  same(status_line.str, "WorkDSH: waits for your answer")
  vim.cmd("WorkDSH deny Not yet")
  shows("Nothing was pushed")
  same(vim.api.nvim_get_current_win(), window)
  same(require("workdsh").status(), "")
  has(disk("calc.py"), "a + b")
  has(disk("calc.py"), "# AI: fix the failing test")
  same(disk("CHANGES"), "Changes\r\n- add adds.\r\n")

  keys("u")
  has(text(calc), "a - b")
  has(text(calc), "# AI: fix the failing test")
  keys("<C-r>")

  will_pick("Review the changes")
  vim.lsp.buf.code_action()
  wait("the review", function()
    return vim.wo.diff
  end)
  same(#vim.fn.getqflist(), 2)
  local compared = screen()
  vim.cmd.cnext()
  assert(vim.wo.diff)
  for _, part in ipairs({ "a - b", "a + b", "- add adds." }) do
    has(compared .. screen(), part)
  end
  vim.cmd.tabclose()

  vim.cmd("WorkDSH undo")
  wait("the undo", function()
    return disk("CHANGES") == "Changes\r\n" and text(calc):find("a - b", 1, true) ~= nil
  end)
  has(text(calc), "# AI: fix the failing test")

  vim.fn.search("a \\* b")
  keys("K")
  shows("multiply never rounds")
  will_pick("Products stay exact")
  vim.cmd("WorkDSH search printed invoice")
  shows("Rounding happens once")

  vim.cmd("WorkDSH chat")
  shows("Nothing was pushed")
  keys("GAWhat does multiply do?<Esc><CR>")
  shows("It returns the **product**.")
  wait("the chat to be saved", function()
    return not vim.bo.modified
  end)
  same(vim.fn.line("."), vim.fn.line("$"))
end

function cases.installed()
  local said = {}
  vim.notify = function(message)
    table.insert(said, message)
  end
  edit("calc.py")
  task("WorkDSH Fix add")
  wait("the answer", function()
    return said[1] == "WorkDSH: Done."
  end)
  vim.cmd.help("workdsh")
  has(text(), ":WorkDSH review")
  vim.cmd.checkhealth("workdsh")
  shows("The server has 1 open")
  shows("OK Model: scripted")
  local accepted, message = pcall(require("workdsh").setup, { command = {} })
  assert(not accepted)
  has(message, "no option `command`")
end

--- A language server that reports each line with BROKEN in it, a moment after a change.
local function checker(dispatchers)
  local function check(uri, source)
    local found = {}
    for index, line in ipairs(vim.split(source, "\n")) do
      local name, at = line:match("(%w+) = BROKEN"), { line = index - 1, character = 0 }
      if name then
        local range = { start = at, ["end"] = at }
        table.insert(found, { range = range, severity = 1, message = "cannot assign " .. name })
      end
    end
    vim.defer_fn(function()
      dispatchers.notification(
        "textDocument/publishDiagnostics",
        { uri = uri, diagnostics = found }
      )
    end, 50)
  end
  return {
    request = function(_, _, reply)
      reply(nil, { capabilities = { textDocumentSync = 1 } })
      return true, 1
    end,
    notify = function(method, params)
      if method == "textDocument/didOpen" or method == "textDocument/didChange" then
        check(params.textDocument.uri, params.textDocument.text or params.contentChanges[1].text)
      end
      return true
    end,
    is_closing = function()
      return false
    end,
    terminate = function() end,
  }
end

function cases.other_server()
  vim.lsp.config("checker", { cmd = checker, filetypes = { "python" } })
  vim.lsp.enable("checker")
  task("WorkDSH Break it")
end

function cases.task()
  task("WorkDSH Edit")
  -- The corner window's buffer, which has no name, counts as modified.
  for _, buffer in ipairs(vim.fn.getbufinfo({ bufmodified = 1 })) do
    same(buffer.name, "")
  end
end

function cases.unnamed()
  keys("ifirst<CR>naïve 😀 teh<Esc>")
  task("2WorkDSH Spell it right")
  same(text(), "first\nnaïve 😀 the")
  same(#vim.fn.getbufinfo({ buflisted = 1 }), 1)
end

function cases.reload()
  local buffer = edit("a.txt")
  vim.o.autoread = false
  task("WorkDSH Count")
  same(vim.fn.eval("&l:autoread"), -1)
  same({ text(buffer), disk("a.txt"), vim.bo.modified }, { "three", "three\n", false })
  vim.cmd.split()
  local created = edit("new/b.txt")
  vim.cmd("WorkDSH undo")
  wait("the undo", function()
    return text(buffer) == "two" and not vim.api.nvim_buf_is_valid(created)
  end)
  same(vim.fn.winlayout()[1], "col")
end

function cases.refusals()
  edit("a.txt")
  local uri, at = vim.uri_from_bufnr(0), { line = 0, character = 0 }
  local function ask(method, params)
    return client().handlers[method](nil, params, { client_id = client().id })
  end
  keys("A typed<Esc>")
  local edits = { { range = { start = at, ["end"] = at }, newText = "late " } }
  local change = { textDocument = { uri = uri, version = 0 }, edits = edits }
  same(ask("workspace/applyEdit", { edit = { documentChanges = { change } } }).applied, false)

  vim.fn.writefile({ "from elsewhere" }, "a.txt")
  ask("workdsh/refresh", {})
  same(ask("workdsh/save", { uris = { uri } }), { failed = { uri } })
  same({ text(), disk("a.txt") }, { "one typed", "from elsewhere\n" })
end

function cases.projects()
  local first = edit("one/a")
  keys("A unsaved<Esc>")
  edit("two/a")
  task("WorkDSH Read it")
  same(#vim.lsp.get_clients(), 1)
  client():stop(true)
  wait("the server to end", function()
    return #vim.lsp.get_clients() == 0
  end)
  vim.cmd.buffer(first)
  task("WorkDSH Read it")
end

function cases.commands()
  edit("style.css")
  same(vim.bo.omnifunc, "csscomplete#CompleteCSS")
  vim.bo.keywordprg = ':let g:looked_up = 1 "'
  keys("iword<Esc>K")
  same(vim.g.looked_up, 1)

  for typed, offered in pairs({
    ["re"] = { "resume", "review" },
    ["forge r"] = { "retry", "run" },
    ["model ch"] = { "cheap" },
    ["/hel"] = { "/help" },
    ["Read @not"] = { "@notes.txt" },
  }) do
    same(vim.fn.getcompletion("WorkDSH " .. typed, "cmdline"), offered)
  end
  vim.cmd("WorkDSH /help")
  shows("`/model [name]`")
  vim.cmd("WorkDSH cancel")
  shows("No task is running.")
  vim.cmd("WorkDSH forge")
  shows("Wiki pages: 0.")
  will_pick("cheap")
  vim.cmd("WorkDSH model")
  shows("New sessions use cheap.")
  task("WorkDSH review this file")
  task("WorkDSH! And again")
  will_pick("review this file")
  vim.cmd("WorkDSH sessions")
  shows("And again")
end

function cases.missing()
  require("workdsh").setup({ cmd = { "no-such-program" } })
  vim.cmd.edit("a.txt")
  wait("the plugin", function()
    return package.loaded["workdsh.server"] ~= nil
  end)
  same(screen(), "")
  vim.cmd("WorkDSH Do it")
  shows(":checkhealth workdsh")
  vim.cmd.checkhealth("workdsh")
  shows("`no-such-program` is not an executable")
end

return function(name)
  vim.schedule(function()
    local passed, failure = xpcall(cases[name], debug.traceback)
    io.stderr:write(failure or "", vim.v.errmsg)
    vim.cmd(passed and vim.v.errmsg == "" and "quitall!" or "cquit!")
  end)
end
