local ask = require("berth.ui.ask")
local repositories = require("berth.repositories")
local sessions = require("berth.sessions")
local task = require("berth.task")
local text = require("berth.ui.text")

local M = {}

---@async
---@param session berth.Session
---@param name string
function M.pull(session, name)
  name = repositories.pick(session, name)
  ---@type berth.Repository
  local repository = vim.iter(sessions.call(session.id, "repository/list").repositories):find(function(each)
    return each.name == name
  end) or task.fail("the session has no repository %q.", name)
  ---@type berth.PullBranchParams
  local params = { sessionId = session.id, repository = name }
  if not repository.folder then
    local typed = ask.input("Your repository that gets the branch", vim.fn.getcwd(), "dir")
    params.folder = vim.fn.fnamemodify(vim.fs.normalize(typed), ":p")
  end
  local branch = vim.trim(ask.input(("New branch (empty: berth/%s)"):format(session.id)))
  params.branch = branch ~= "" and branch or nil
  local include = "Add it as one more commit"
  if repository.uncommitted and ask.select("The box has uncommitted work.", { include, "Leave it out" }) == include then
    params.uncommitted, params.message = true, ask.input("Commit message", session.title)
  end
  ---@type berth.PulledBranch
  local pulled = sessions.call(session.id, "pull/branch", params)
  local rest = pulled.leftUncommitted and " Uncommitted work stayed in the box." or ""
  task.say(("the branch %s has %s.%s"):format(pulled.branch, text.count(pulled.commits, "new commit"), rest))
end

return M
