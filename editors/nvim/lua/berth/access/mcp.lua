--- The user's MCP servers.
local ask = require("berth.ui.ask")
local context = require("berth.chat.context")
local server = require("berth.server")
local switches = require("berth.access.switches")
local task = require("berth.task")
local text = require("berth.ui.text")

local M = {}

--- Asks for names and their secret values until a name is left empty.
---@async
---@param what string
---@return table<string, string>
local function ask_pairs(what)
  local values = vim.empty_dict()
  while true do
    local name = ask.optional(("Name of a %s (empty: no more)"):format(what))
    if not name then
      return values
    end
    values[name] = ask.secret("Value of " .. name)
  end
end

---@async
local function add()
  ---@type berth.MCPAddParams
  local params = { name = ask.optional("Name") or task.dismiss() }
  local source = ask.optional("URL, or a command to run in the box") or task.dismiss()
  if source:match("^https?://") then
    params.url, params.headers = source, ask_pairs("header")
  else
    local words = text.words(source)
    params.command, params.args, params.env = words[1], vim.list_slice(words, 2), ask_pairs("variable")
  end
  ---@type berth.MCPServer
  local added = server.call("mcp/add", params)
  task.say(("%s is added, and %s for new sessions."):format(added.name, added.enabled and "on" or "off"))
end

---@async
---@param typed string A file. Empty means the current buffer.
local function import(typed)
  local params = { text = context.file(typed).text }
  ---@type berth.MCPImported
  local imported = server.call("mcp/import", params)
  local count, skipped = #imported.servers, {}
  for i, each in ipairs(imported.skipped) do
    skipped[i] = ("%s was skipped: %s"):format(each.name, each.reason)
  end
  if #skipped > 0 then
    local replace = "Import again, replacing servers of the same name"
    local picked = ask.beside(skipped, function()
      return ask.select(("Imported %s."):format(text.count(count, "server")), { "Done", replace })
    end)
    params.replace = picked == replace
    count = params.replace and #server.call("mcp/import", params).servers or count
  end
  task.say(("imported %s."):format(text.count(count, "MCP server")))
end

---@async
function M.open()
  switches.open({
    name = "mcp",
    title = "MCP servers",
    empty = "No MCP servers yet. Press a to add one, or i to import some.",
    hint = "a add  i import  D remove",
    list = "mcp/list",
    remove = "mcp/remove",
    entries = "servers",
    setting = "enabled.mcpServers.",
    ---@param entry berth.MCPServer
    describe = function(entry)
      return text.join(" ", entry.type, entry.url, entry.command, table.concat(entry.args or {}, " ")), entry.warnings
    end,
    keys = {
      { "a", "Add a server", add },
      {
        "i",
        "Import the servers of a JSON file",
        function()
          import(ask.optional("File with mcpServers", nil, "file") or task.dismiss())
        end,
      },
    },
  })
end

---@async
---@param typed string
function M.import(typed)
  import(typed)
  M.open()
end

return M
