--- What the lists of connectors and of MCP servers share: each entry is on or off, for new sessions and for one.
local ask = require("berth.ui.ask")
local forms = require("berth.forms")
local listing = require("berth.ui.listing")
local server = require("berth.server")
local sessions = require("berth.sessions")
local task = require("berth.task")

---@class berth.SwitchesSpec
---@field name string
---@field title string
---@field empty string
---@field hint string
---@field list berth.Method
---@field remove berth.Method
---@field entries string The field of the list's result.
---@field setting string The start of an entry's key in the forms.
---@field describe fun(entry: any): string, string[]? What it is, and its warnings.
---@field keys berth.Key[]

local M = {}

---@param enabled boolean?
---@return table
local function position(enabled)
  return enabled and { "on", "BerthOk" } or { "off", "BerthMuted" }
end

---@async
---@param spec berth.SwitchesSpec
function M.open(spec)
  local session = sessions.current()
  local function switch(target)
    return listing.on_item(function(entry)
      forms.change(target, spec.setting .. entry.name)
    end)
  end
  listing.open({
    name = spec.name,
    title = spec.title,
    session = session,
    empty = spec.empty,
    hint = "<CR> switch  " .. spec.hint,
    fetch = function(call)
      local here = {}
      for _, entry in ipairs(session and call(spec.list)[spec.entries] or {}) do
        here[entry.name] = entry.enabled
      end
      return { entries = call(spec.list, vim.empty_dict())[spec.entries], here = here }
    end,
    rows = function(fetched)
      local rows = {}
      for _, entry in ipairs(fetched.entries) do
        local about, warnings = spec.describe(entry)
        local here = session and position(fetched.here[entry.name]) or ""
        rows[#rows + 1] =
          { { entry.name, "BerthName" }, here, position(entry.enabled), about, item = entry, id = entry.name }
        for _, warning in ipairs(warnings or {}) do
          rows[#rows + 1] = { { "  ! " .. warning, "BerthWarning" }, item = entry }
        end
      end
      return listing.table({ "Name", session and "This session" or "", "New sessions", "" }, rows)
    end,
    keys = vim.list_extend({
      { "<CR>", "Switch it on or off, for " .. (session and "this session" or "new sessions"), switch(session) },
      { "n", "Switch it on or off for new sessions", switch(nil) },
      {
        "D",
        "Remove it, with its secrets",
        listing.on_item(function(entry)
          ask.confirm(("Remove %s? Running sessions lose it at once."):format(entry.name), "Remove")
          server.call(spec.remove, { name = entry.name })
          task.say(entry.name .. " is removed.")
        end),
      },
    }, spec.keys),
  })
end

return M
