--- The ports that listen in the box, and their forwards.
local ask = require("berth.ui.ask")
local listing = require("berth.ui.listing")
local server = require("berth.server")
local sessions = require("berth.sessions")
local task = require("berth.task")

local M = {}

---@async
---@param session berth.Session
---@param typed string `PORT`, or `PORT HOST_PORT`. Empty asks.
---@return berth.Port
function M.forward(session, typed)
  typed = typed ~= "" and typed
    or ask.optional("Port in the box, and optionally the one on this machine")
    or task.dismiss()
  local port, host_port = typed:match("^(%d+)[%s:]*(%d*)$")
  if not port or #port > 5 or #host_port > 5 then
    task.fail("give a port, such as 3000, and optionally the one to use here.")
  end
  local params = { sessionId = session.id, port = tonumber(port), hostPort = tonumber(host_port) }
  ---@type berth.Port
  local forwarded = sessions.call(session.id, "port/forward", params)
  task.say(("port %d of the box is at %s"):format(forwarded.port, forwarded.url))
  return forwarded
end

---@async
---@param session berth.Session
function M.open(session)
  listing.open({
    name = "ports",
    title = "Ports",
    session = session,
    hint = "<CR> forward  o open  x close",
    empty = "Nothing listens in the box. a forwards a port ahead of time.",
    fetch = function(call)
      return call("port/list").ports
    end,
    rows = function(ports)
      return listing.table(
        { "Port", "In the box", "On this machine" },
        vim.tbl_map(function(port)
          local listening = port.listening and { "listening", "BerthOk" } or { "not listening", "BerthMuted" }
          local here = port.url and { port.url, "BerthName" } or { "not forwarded", "BerthMuted" }
          return { tostring(port.port), listening, here, item = port, id = tostring(port.port) }
        end, ports)
      )
    end,
    keys = {
      {
        "<CR>",
        "Forward it to this machine's loopback",
        listing.on_item(function(port)
          M.forward(session, tostring(port.port))
        end),
      },
      {
        "o",
        "Forward it and open it in the browser",
        listing.on_item(function(port)
          require("berth.box.media").launch(assert(M.forward(session, tostring(port.port)).url))
        end),
      },
      {
        "a",
        "Forward a port by its number",
        function()
          M.forward(session, "")
        end,
      },
      {
        "x",
        "End its forward",
        listing.on_item(function(port)
          server.call("port/close", { sessionId = session.id, port = port.port })
        end),
      },
    },
  })
end

return M
