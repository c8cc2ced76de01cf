local ask = require("berth.ui.ask")
local buffers = require("berth.review.buffers")
local rows = require("berth.review.rows")
local server = require("berth.server")
local task = require("berth.task")
local text = require("berth.ui.text")

local M = {}

---@async
---@param session berth.Session
function M.pick(session)
  local pulls = vim.tbl_filter(function(pull)
    return pull.undone < pull.files
  end, server.call("pull/history", { sessionId = session.id }).pulls)
  if #pulls == 0 then
    task.fail("there is nothing to undo.")
  end
  ---@type berth.PullSummary
  local pull = ask.select("Undo", pulls, function(each)
    local paths = text.shorten(table.concat(each.paths, ", "), 60)
    return ("%s of %s, %s ago: %s"):format(each.kind, text.count(each.files, "file"), text.age(each.time), paths)
  end)
  ---@type berth.PullUndone
  local undone = buffers.write_through(session, "pull/undo", { pullId = pull.pullId })
  local left = rows.left_alone(undone.skipped)
  local message = text.join("\n", ("restored %s."):format(text.count(#undone.restored, "file")), unpack(left))
  task.say(message, #left > 0 and vim.log.levels.WARN or nil)
  require("berth.review").reload(session.id)
end

return M
