local M = {}

--- Optional: it only sets `vim.g.berth`.
---@param options? berth.Config
function M.setup(options)
  vim.g.berth = options
end

--- The session that a prompt would go to, escaped for 'statusline'. It is empty, and loads nothing, before first use.
---@return string
function M.statusline()
  return package.loaded["berth.sessions"] and require("berth.status").line() or ""
end

return M
