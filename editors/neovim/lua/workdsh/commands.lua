--- :WorkDSH, with its subcommands and their completion.
local activity = require("workdsh.activity")
local buffers = require("workdsh.buffers")
local chat = require("workdsh.chat")
local corner = require("workdsh.corner")
local panel = require("workdsh.panel")
local problems = require("workdsh.problems")
local review = require("workdsh.review")
local server = require("workdsh.server")

local M = {}

---@alias workdsh.Call vim.api.keyset.create_user_command.command_args

---@param task string
---@param call workdsh.Call
local function give_task(task, call)
  local buffer, first, last = vim.api.nvim_get_current_buf(), call.line1 - 1, call.line2 - 1
  local start = { line = first, character = 0 }
  local arguments = { task = task, uri = server.place() }
  if call.bang and activity.latest then
    arguments.session = activity.latest.session
  end
  local is_unnamed = vim.bo.buftype == "" and vim.api.nvim_buf_get_name(buffer) == ""
  local has_text = vim.api.nvim_buf_line_count(buffer) > 1 or vim.fn.getline(1) ~= ""
  server.with_client(function(client)
    if is_unnamed and has_text then
      arguments.uri = buffers.attach_unnamed(buffer, client)
    end
    if vim.lsp.buf_is_attached(buffer, client.id) then
      local line = vim.api.nvim_buf_get_lines(buffer, last, last + 1, false)[1] or ""
      local finish = { line = last, character = vim.str_utfindex(line, client.offset_encoding) }
      arguments.range = { start = start, ["end"] = call.range > 0 and finish or start }
      arguments.diagnostics = problems.list(buffer, client, first, last)
    end
    server.execute("run", arguments)
  end)
end

---@generic T
---@param prompt string
---@param items T[]
---@param label fun(item: T): string
---@param chosen fun(item: T)
local function pick(prompt, items, label, chosen)
  if #items == 0 then
    return corner.say(prompt .. ": nothing found.")
  end
  vim.ui.select(items, { prompt = prompt, format_item = label, kind = "workdsh" }, function(item)
    if item then
      chosen(item)
    end
  end)
end

---@param choice "once"|"session"|"no"
---@return fun(reason: string)
local function answer(choice)
  return function(reason)
    local question = activity.question()
    if not question then
      return corner.say("No question is waiting.")
    end
    local id, session, root = question.id, question.session, question.root
    server.execute(
      "answer",
      { id = id, session = session, uri = root, answer = choice, reason = reason }
    )
  end
end

---@param query string
local function search(query)
  server.execute("search", { query = query, show = false }, function(pages)
    pick("Knowledge", pages, function(page)
      local marks = page.kind .. (page.stale and ", stale" or "")
      local label = ("%s (%s)  %s"):format(page.title, marks, page.snippet)
      return corner.shorten(label, vim.o.columns - 8)
    end, function(page)
      panel.show(buffers.open(page.uri), true)
    end)
  end)
end

local function sessions()
  server.execute("sessions", {}, function(found)
    pick("Sessions", found, function(session)
      return ("%s  %s"):format(os.date("%d %b %H:%M", session.updated / 1000), session.title)
    end, function(session)
      chat.open(session.id)
    end)
  end)
end

---@param name string
local function model(name)
  server.execute("model", { name = name ~= "" and name or nil }, function(result)
    if name ~= "" then
      return corner.say(("New sessions use %s."):format(name))
    end
    pick("Models", result.models, function(choice)
      return ("%s: %s%s"):format(choice.name, choice.model, choice.current and " (in use)" or "")
    end, function(choice)
      model(choice.name)
    end)
  end)
end

---@param action string
local function forge(action)
  if action == "run" then
    corner.say("The forge is running.")
    return server.execute("forge.run")
  elseif action == "retry" then
    return server.execute("forge.retry", {}, function(result)
      corner.say(("Turns queued again: %d."):format(result.turns))
    end)
  end
  server.execute("forge.status", {}, function(status)
    local text = "Wiki pages: $wiki. Skills: $skills. Turns pending: $pending, failed: $deadLetter."
    corner.say((text:gsub("%$(%a+)", status)))
  end)
end

---@param name string
---@param done? fun(result: any)
---@return fun()
local function plain(name, done)
  return function()
    server.execute(name, { show = false }, done)
  end
end

---@class workdsh.Subcommand
---@field run fun(argument: string, call: workdsh.Call)
---@field takes? "text"|"word"|string[] What may follow its name.

---@type table<string, workdsh.Subcommand>
local subcommands = {
  task = { run = give_task, takes = "text" },
  chat = { run = chat.resume },
  new = {
    run = function()
      chat.open()
    end,
  },
  send = { run = chat.send },
  sessions = { run = sessions },
  allow = { run = answer("once") },
  ["allow-session"] = { run = answer("session") },
  deny = { run = answer("no"), takes = "text" },
  cancel = {
    run = plain("cancel", function(result)
      if type(result.session) ~= "string" then
        corner.say("No task is running.")
      end
    end),
  },
  resume = { run = plain("resume") },
  review = { run = plain("review", review.open) },
  undo = { run = plain("undo", review.undone) },
  search = { run = search, takes = "text" },
  model = { run = model, takes = "word" },
  forge = { run = forge, takes = { "status", "run", "retry" } },
  dashboard = {
    run = plain("dashboard", function(result)
      vim.ui.open(result.url)
      corner.say(result.url)
    end),
  },
}

--- "review this function" is a task, although `review` alone is a subcommand.
---@param subcommand workdsh.Subcommand
---@param argument string
---@return boolean
local function accepts(subcommand, argument)
  local takes = subcommand.takes
  return argument == ""
    or takes == "text"
    or (takes == "word" and not argument:find("%s"))
    or (type(takes) == "table" and vim.list_contains(takes, argument))
end

---@param call workdsh.Call
function M.run(call)
  local text = vim.trim(call.args)
  local name, argument = text:match("^(%S*)%s*(.*)$")
  local subcommand = subcommands[name]
  if text == "" then
    vim.ui.input({ prompt = "Task: " }, function(task)
      if task and task ~= "" then
        give_task(task, call)
      end
    end)
  elseif call.range == 0 and not call.bang and subcommand and accepts(subcommand, argument) then
    subcommand.run(argument, call)
  else
    give_task(text, call)
  end
end

--- Asks the server for the `/commands`, `@paths` or models that fit.
---@param text string
---@return string[]
local function server_completions(text)
  local client = server.client()
  local arguments = { { text = text, uri = server.place() } }
  local params = { command = "workdsh.complete", arguments = arguments }
  local reply = client and client:request_sync("workspace/executeCommand", params, 1000)
  return vim.tbl_map(function(item)
    return item.text
  end, reply and reply.result or {})
end

---@param word string
---@param line string The command line, up to the cursor.
---@return string[]
function M.complete(word, line)
  local text = line:match("Work%a*%s+(.*)$") or word
  local before = vim.trim(text:sub(1, #text - #word))
  if before == "model" or word:find("^[/@]") then
    return server_completions(before == "model" and "/" .. text or text)
  end
  local takes = before == "" and vim.tbl_keys(subcommands) or (subcommands[before] or {}).takes
  local names = vim.tbl_filter(function(name)
    return vim.startswith(name, word)
  end, type(takes) == "table" and takes or {})
  table.sort(names)
  return names
end

return M
