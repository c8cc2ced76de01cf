--- JSON-RPC with one `berth serve`. vim.lsp.rpc would copy API keys to the LSP log at its debug level, and it
--- neither passes on stderr nor fails the requests of a server that died.

---@class berth.Dispatch
---@field notified fun(method: string, params: any)
---@field asked fun(method: string, params: any, reply: fun(result: any))
---@field exited fun(why: string)

---@class berth.Connection
---@field pid integer
---@field private process vim.SystemObj
---@field private dispatch berth.Dispatch
---@field private pending table<integer, fun(result: any, failure: berth.Failure?)>
---@field private last_id integer
local Connection = {}
Connection.__index = Connection

local STDERR_KEPT = 2000

--- Returns a function that takes the stream in pieces of any size.
---@param deliver fun(body: string)
---@return fun(piece: string)
local function frame_reader(deliver)
  local pieces, size, wanted = {}, 0, nil
  return function(piece)
    pieces[#pieces + 1], size = piece, size + #piece
    if wanted and size < wanted then
      return
    end
    local data, at = table.concat(pieces), 1
    while true do
      if not wanted then
        local _, header_end, length = data:find("Content%-Length: (%d+)\r\n\r\n", at)
        if not header_end then
          break
        end
        at, wanted = header_end + 1, tonumber(length)
      end
      if #data - at + 1 < wanted then
        break
      end
      deliver(data:sub(at, at + wanted - 1))
      at, wanted = at + wanted, nil
    end
    pieces, size = { data:sub(at) }, #data - at + 1
  end
end

---@param command string[]
---@param dispatch berth.Dispatch
---@return berth.Connection
function Connection.spawn(command, dispatch)
  local self = setmetatable({ dispatch = dispatch, pending = {}, last_id = 0 }, Connection)
  local stderr = ""
  local read = frame_reader(vim.schedule_wrap(function(body)
    self:receive(vim.json.decode(body, { luanil = { object = true } }))
  end))
  self.process = vim.system(
    command,
    {
      stdin = true,
      -- It outlives the editor's terminal for long enough to hand accepted prompts to their boxes.
      detach = true,
      stdout = function(_, piece)
        read(piece or "")
      end,
      stderr = function(_, piece)
        stderr = (stderr .. (piece or "")):sub(-STDERR_KEPT)
      end,
    },
    vim.schedule_wrap(function(outcome)
      local how = outcome.signal ~= 0 and "signal " .. outcome.signal or "exit status " .. outcome.code
      self:finish(vim.trim(("the server ended (%s)\n%s"):format(how, stderr)))
    end)
  )
  self.pid = self.process.pid
  return self
end

---@package
---@param why string
function Connection:finish(why)
  local pending = self.pending
  self.pending = {}
  self.dispatch.exited(why)
  for _, done in pairs(pending) do
    done(nil, { message = "no answer came, because " .. why })
  end
end

---@package
---@param message table
function Connection:receive(message)
  if message.method and message.id then
    self.dispatch.asked(message.method, message.params, function(result)
      self:send({ id = message.id, result = result or vim.NIL })
    end)
  elseif message.method then
    self.dispatch.notified(message.method, message.params)
  elseif self.pending[message.id] then
    local done = self.pending[message.id]
    self.pending[message.id] = nil
    done(message.result, message.error)
  elseif message.error then
    self.dispatch.notified("window/showMessage", { type = 1, message = message.error.message })
  end
end

---@param message table
function Connection:send(message)
  message.jsonrpc = "2.0"
  local body = vim.json.encode(message)
  -- A write to a server that has just died fails, and its exit says why.
  pcall(self.process.write, self.process, ("Content-Length: %d\r\n\r\n%s"):format(#body, body))
end

---@param method berth.Method
---@param params table?
---@param done fun(result: any, failure: berth.Failure?)
---@return integer id
function Connection:request(method, params, done)
  self.last_id = self.last_id + 1
  self.pending[self.last_id] = done
  self:send({ id = self.last_id, method = method, params = params })
  return self.last_id
end

--- The server exits once its input ends.
function Connection:close()
  pcall(self.process.write, self.process, nil)
end

return Connection
