--- The statusline's text, and notifications of what happens out of sight.
local config = require("berth.config")
local server = require("berth.server")
local sessions = require("berth.sessions")
local signal = require("berth.signal")
local task = require("berth.task")
local text = require("berth.ui.text")

local M = {}

local focused = true

---@return string
function M.line()
  local session = sessions.current()
  local parts = {}
  if session then
    parts = { text.shorten(sessions.title(session), 30), session.environment, (sessions.state(session)) }
    parts[#parts + 1] = #session.queue > 0 and #session.queue .. " queued" or nil
  end
  parts[#parts + 1] = server.lost and "reconnecting" or nil
  return #parts > 0 and text.statusline("Berth: " .. table.concat(parts, " · ")) or ""
end

---@param id string
---@return boolean
local function in_sight(id)
  local chat = require("berth.chat").find(id)
  return focused and chat ~= nil and vim.fn.bufwinid(chat.buf) ~= -1
end

---@param session berth.Session
---@param what string
---@param level? integer
function M.announce(session, what, level)
  if config.get("notify") and not in_sight(session.id) then
    task.say(("“%s” %s"):format(text.shorten(sessions.title(session), 30), what), level)
  end
end

---@param change { before: berth.Session?, now: berth.Session }
signal.on("transition", function(change)
  local before, now = change.before, change.now
  local has_chat = require("berth.chat").find(now.id) ~= nil
  if not has_chat and not sessions.in_project(now) then
    return
  end
  if now.waiting and not (before and before.waiting) then
    M.announce(now, "has a question for you.", vim.log.levels.WARN)
  elseif not has_chat and before and before.turnId and before.turnId ~= now.turnId then
    -- A chat announces its own turns, since it knows how they ended.
    M.announce(now, "has ended its turn.")
  end
end)

vim.api.nvim_create_autocmd({ "FocusGained", "FocusLost" }, {
  group = vim.api.nvim_create_augroup("berth.status", {}),
  callback = function(event)
    focused = event.event == "FocusGained"
  end,
})

return M
