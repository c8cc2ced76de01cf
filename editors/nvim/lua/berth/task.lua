--- A command runs as a coroutine, so that it can wait for the server and the user without blocking the editor.
local text = require("berth.ui.text")

---@class berth.Failure
---@field message string
---@field data? berth.ErrorData

local M = {}

---@param message string
---@param level? integer
function M.say(message, level)
  vim.notify("Berth: " .. text.clean(message), level or vim.log.levels.INFO)
end

---@param failure berth.Failure
---@return string
function M.explain(failure)
  local data, lines = failure.data or {}, { failure.message }
  for _, item in ipairs(data.items or {}) do
    lines[#lines + 1] = "  " .. text.line(item)
  end
  lines[#lines + 1] = data.hint
  return table.concat(lines, "\n")
end

---@param failure berth.Failure?
---@param kind berth.ErrorKind
---@return boolean
function M.is(failure, kind)
  return failure ~= nil and failure.data ~= nil and failure.data.kind == kind
end

---@param failure berth.Failure
function M.report(failure)
  M.say(M.explain(failure), M.is(failure, "cancelled") and vim.log.levels.INFO or vim.log.levels.ERROR)
end

local dismissed = {}

--- Ends the task with a message for the user.
---@param message string
---@param ... any
---@return any never
function M.fail(message, ...)
  return error({ message = message:format(...) })
end

--- Ends the task quietly, because the user backed out.
---@return any never
function M.dismiss()
  return error(dismissed)
end

---@param thread thread
local function step(thread, ...)
  local ok, failure = coroutine.resume(thread, ...)
  if ok or failure == dismissed then
    return
  elseif type(failure) == "table" then
    M.report(failure)
  else
    error(debug.traceback(thread, failure), 0)
  end
end

---@param work async fun(...)
function M.run(work, ...)
  step(coroutine.create(work), ...)
end

--- Waits until `start` calls back, and returns what it passed.
---@async
---@param start fun(done: fun(...))
---@return any ...
function M.await(start)
  local thread, called = coroutine.running(), false
  start(function(...)
    if not called then
      called = true
      vim.schedule_wrap(step)(thread, ...)
    end
  end)
  return coroutine.yield()
end

---@async
---@param ms integer
---@return true
function M.sleep(ms)
  M.await(function(done)
    vim.defer_fn(done, ms)
  end)
  return true
end

--- Runs `cleanup` however `work` ends.
---@async
---@param work async fun(): any
---@param cleanup fun(ok: boolean)
---@return any
function M.finally(work, cleanup)
  local ok, result = pcall(work)
  cleanup(ok)
  if not ok then
    error(result, 0)
  end
  return result
end

return M
