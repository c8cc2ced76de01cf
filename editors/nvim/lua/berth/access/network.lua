--- The log of a session's connections, and allowing hosts.
local ask = require("berth.ui.ask")
local forms = require("berth.forms")
local listing = require("berth.ui.listing")
local server = require("berth.server")
local sessions = require("berth.sessions")
local task = require("berth.task")
local text = require("berth.ui.text")

local M = {}

local OUTCOMES = { allowed = "BerthOk", refused = "BerthError", failed = "BerthWarning" }
local SCOPES = {
  { value = "once", name = "Allow once", description = "its next connection only" },
  { value = "session", name = "Allow for this session" },
  { value = "always", name = "Always allow", description = "in this and every new session" },
}

---@async
---@param session berth.Session
---@param typed string Hosts, with spaces between. Empty asks.
function M.allow(session, typed)
  typed = typed ~= "" and typed or ask.optional("Hosts, as host, host:port or *.domain") or task.dismiss()
  local hosts = vim.split(typed, "[%s,]+", { trimempty = true })
  server.call("network/allow", { sessionId = session.id, hosts = hosts, scope = ask.choice(typed, SCOPES) })
  task.say(("allowed %s."):format(table.concat(hosts, ", ")))
end

---@async
---@param session berth.Session
local function suggest(session)
  local hosts = vim.tbl_filter(function(each)
    return not each.allowed
  end, sessions.call(session.id, "network/suggest").hosts)
  if #hosts == 0 then
    task.fail("the package managers in the box name no host that is not allowed already.")
  end
  M.allow(
    session,
    ask.select("Hosts that the box's package managers use", hosts, function(each)
      return ("%s (%s)"):format(each.host, table.concat(each.namedBy, ", "))
    end).host
  )
end

---@async
---@param session berth.Session
function M.open(session)
  local refused_only = false
  listing.open({
    name = "network",
    title = "Network",
    session = session,
    live = true,
    hint = "a allow  s suggestions  p policy",
    empty = "",
    fetch = function(call)
      return call("network/log", { sessionId = session.id, refusedOnly = refused_only }).connections
    end,
    ---@param connections berth.NetworkConnection[]
    rows = function(connections)
      local rows = {}
      for connection in vim.iter(connections):rev() do
        rows[#rows + 1] = {
          { text.age(connection.time), "BerthMuted" },
          { connection.outcome, OUTCOMES[connection.outcome] },
          connection.host,
          connection.count > 1 and "×" .. connection.count or "",
          { connection.reason, "BerthMuted" },
          item = connection,
          id = connection.time .. connection.host,
        }
      end
      local policy = (" Policy: %s. "):format((sessions.get(session.id) or session).network or "public")
      local note = text.join(" ", refused_only and "Only refusals are shown.", #rows == 0 and "No connections yet.")
      return vim.list_extend(
        { { policy, { note, "BerthMuted" } } },
        listing.table({ "Ago", "Outcome", "Host", "", "" }, rows)
      )
    end,
    keys = {
      {
        { "a", "<CR>" },
        "Allow this host, or one that you type",
        function(connection)
          M.allow(session, connection and connection.allowable and connection.host or "")
        end,
      },
      {
        "s",
        "Allow a host that a package manager in the box uses",
        function()
          suggest(session)
        end,
      },
      {
        "p",
        "Change the policy",
        function()
          forms.change(session, "network.policy")
        end,
      },
      {
        "f",
        "Show only refusals, or everything",
        function()
          refused_only = not refused_only
        end,
      },
    },
  })
end

return M
