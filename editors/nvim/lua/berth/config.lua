---@class berth.Config
---@field cmd? string The berth program. Absent means bin/berth of this checkout, else berth on the PATH.
---@field wsl? string On Windows, the WSL distribution in which to run it. cmd is then a path there.
---@field chat_width? number The chat's columns, or below 1 its share of the screen.
---@field notify? boolean Whether a turn that ends out of sight is announced.

local M = {}

local defaults = { chat_width = 0.45, notify = true }
local types = { cmd = "string", wsl = "string", chat_width = "number", notify = "boolean" }

---@return table<string, any>
local function given()
  return type(vim.g.berth) == "table" and vim.g.berth or {}
end

--- An option of the wrong type counts as absent, and `problems` names it.
---@param name "cmd"|"wsl"|"chat_width"|"notify"
---@return any
function M.get(name)
  local value = given()[name]
  if type(value) == types[name] then
    return value
  end
  return defaults[name]
end

---@return string[]
function M.problems()
  local problems = {}
  if vim.g.berth ~= nil and type(vim.g.berth) ~= "table" then
    problems[1] = "vim.g.berth must be a table"
  end
  for name, value in vim.spairs(given()) do
    if not types[name] then
      problems[#problems + 1] = ("there is no option %q"):format(name)
    elseif type(value) ~= types[name] then
      problems[#problems + 1] = ("the option %q must be a %s"):format(name, types[name])
    end
  end
  return problems
end

return M
