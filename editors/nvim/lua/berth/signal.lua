--- Carries the server's notifications, by method name, and the plugin's own, such as `connected` and `changed`.
local M = {}

---@type table<string, fun(value: any)[]>
local listeners = {}

---@param name string
---@param listener fun(value: any)
function M.on(name, listener)
  listeners[name] = listeners[name] or {}
  table.insert(listeners[name], listener)
end

---@param name string
---@param value? any
function M.emit(name, value)
  for _, listener in ipairs(listeners[name] or {}) do
    listener(value)
  end
end

return M
