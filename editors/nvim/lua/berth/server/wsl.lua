local config = require("berth.config")

local M = {}

-- No profile is read, since whatever it printed would break the protocol.
local SCRIPT = 'PATH="$HOME/.local/bin:$PATH"; exec "$0" serve'

--- The WSL distribution in which the server runs, if any.
---@return string?
function M.distribution()
  local name = vim.trim(config.get("wsl") or "")
  return name ~= "" and name or nil
end

---@return string[]?
function M.command()
  local name, program = M.distribution(), (config.get("cmd") or "berth"):gsub("^~/", "./")
  return name and { "wsl.exe", "--distribution", name, "--cd", "~", "--exec", "/bin/sh", "-c", SCRIPT, program }
end

return M
