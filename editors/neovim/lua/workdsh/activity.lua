--- What the running turns are doing, followed from the server's events.
local corner = require("workdsh.corner")
local panel = require("workdsh.panel")

local M = {}

---@class workdsh.Event
---@field type string
---@field session? string
---@field root string The URI of the workspace folder.
---@field [string] any

---@class workdsh.Turn
---@field task string
---@field doing string
---@field questions workdsh.Event[]

--- By session.
---@type table<string, workdsh.Turn>
local turns = {}

--- The event that started the latest turn.
---@type workdsh.Event?
M.latest = nil

local THINKING = "Thinking…"

---@type table<string, fun(turn: workdsh.Turn, event: workdsh.Event)>
local updates = {
  tool_started = function(turn, event)
    turn.doing = event.title
  end,
  tool_finished = function(turn)
    turn.doing = THINKING
  end,
  retrying = function(turn, event)
    turn.doing = "Trying again: " .. event.reason
  end,
  save_needed = function(turn, event)
    turn.doing = "Save to continue: " .. table.concat(event.paths, ", ")
  end,
  saved = function(turn)
    turn.doing = "Working…"
  end,
  approval = function(turn, event)
    table.insert(turn.questions, event)
    if not require("workdsh").options.corner then
      corner.say("Allow or deny: " .. event.title, true)
    end
  end,
  answered = function(turn, event)
    turn.questions = vim.tbl_filter(function(question)
      return question.id ~= event.id
    end, turn.questions)
  end,
  turn_ended = function(_, event)
    turns[event.session] = nil
  end,
}

--- The question that is on show.
---@return workdsh.Event?
function M.question()
  for _, turn in vim.spairs(turns) do
    if turn.questions[1] then
      return turn.questions[1]
    end
  end
end

---@return string
function M.status()
  local _, turn = next(turns)
  local doing = M.question() and "waits for your answer" or turn and turn.doing
  return doing and corner.shorten("WorkDSH: " .. doing, 50) or ""
end

local function draw()
  local lines, question = {}, M.question()
  if question then
    lines = {
      { question.title, "DiagnosticWarn" },
      { question.reason, "Normal" },
      { ":WorkDSH allow · allow-session · deny [reason]", "Comment" },
    }
  else
    for _, turn in vim.spairs(turns) do
      table.insert(lines, { corner.shorten(turn.task), "Comment" })
      table.insert(lines, { corner.shorten(turn.doing), "Normal" })
    end
  end
  corner.show(lines)
  vim.cmd.redrawstatus({ bang = true })
end

---@param event workdsh.Event
function M.follow(event)
  local turn, update = turns[event.session], updates[event.type]
  if event.type == "turn_started" then
    M.latest, turns[event.session] = event, { task = event.task, doing = THINKING, questions = {} }
    corner.clear()
    draw()
  elseif event.type == "command_reply" then
    panel.show_text(event.text)
  elseif event.type == "notice" then
    corner.say(event.text, true)
  elseif turn and update then
    update(turn, event)
    draw()
  end
  vim.api.nvim_exec_autocmds("User", { pattern = "WorkDSHEvent", data = event, modeline = false })
end

--- The server has gone, and its turns with it.
function M.reset()
  turns = {}
  draw()
end

return M
