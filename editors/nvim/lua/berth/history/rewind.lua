local ask = require("berth.ui.ask")
local server = require("berth.server")
local sessions = require("berth.sessions")
local task = require("berth.task")
local text = require("berth.ui.text")

local M = {}

local SCOPES = {
  { value = "both", name = "Files and conversation" },
  { value = "files", name = "Only the box's files", description = "the agent still remembers" },
  { value = "conversation", name = "Only the conversation", description = "the files stay" },
}

--- Newest first.
---@async
---@param session berth.Session
---@return berth.TurnSummary[]
function M.turns(session)
  return vim.iter(server.call("turn/list", { sessionId = session.id }).turns):rev():totable()
end

---@param turn berth.TurnSummary
---@return string
function M.label(turn)
  local files = turn.files and text.count(turn.files, "file")
  return text.join(" · ", text.shorten(turn.preview:gsub("%s+", " "), 60), files, turn.abandoned and "abandoned")
end

---@async
---@param session berth.Session
---@param turn_id string Empty asks.
function M.rewind(session, turn_id)
  local turns, start = M.turns(session), { preview = "(The start, before the first turn)" }
  local turn = turn_id == "" and ask.select("Rewind to the end of", vim.list_extend(turns, { start }), M.label)
    or vim.iter(turns):find(function(each)
      return each.turnId == turn_id
    end)
    or task.fail("the session has no turn %q that has ended.", turn_id)
  local where = turn == start and "the start" or ("the end of “%s”"):format(text.shorten(turn.preview, 40))
  local scope = ask.choice(("Rewind to %s. Your own files stay."):format(where), SCOPES)
  sessions.call(
    session.id,
    "session/rewind",
    { sessionId = session.id, turnId = turn.turnId, toStart = turn == start, scope = scope }
  )
  task.say("rewound. :Berth unrewind takes it back.")
end

---@async
---@param session berth.Session
function M.undo(session)
  sessions.call(session.id, "session/undoRewind")
  task.say("the rewind is undone.")
end

return M
