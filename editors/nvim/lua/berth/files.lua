--- The box's files, read-only.
local View = require("berth.ui.view")
local ask = require("berth.ui.ask")
local content = require("berth.ui.content")
local server = require("berth.server")
local sessions = require("berth.sessions")
local task = require("berth.task")
local text = require("berth.ui.text")
local window = require("berth.ui.window")

local M = {}

--- These go to the system's viewer. The server checks that their bytes are what their names say.
local VIEWED = { png = true, jpg = true, jpeg = true, gif = true, webp = true, webm = true, mp4 = true }

---@async
---@param session berth.Session
---@param path string
---@param line? integer
function M.open(session, path, line)
  if VIEWED[path:lower():match("%.(%w+)$")] then
    return require("berth.box.media").view(session, path)
  end
  ---@type berth.FileContent
  local file = sessions.call(session.id, "file/read", { sessionId = session.id, path = path })
  if file.data then
    task.fail("%s is not UTF-8 text. :Berth save copies it to this machine.", file.path)
  end
  local buf = content.show(session.id .. "/box" .. file.path, session.id, file.path, file.text or "")
  vim.b[buf].berth_path = file.path
  window.title(
    buf,
    { { file.path, "BerthTitle" } },
    "read-only, in the box of " .. text.shorten(sessions.title(session), 30)
  )
  vim.api.nvim_win_set_cursor(0, { math.max(math.min(line or 1, vim.api.nvim_buf_line_count(buf)), 1), 0 })
end

--- Opens what a piece of the agent's text names.
---@async
---@param session berth.Session
---@param words string
function M.locate(session, words)
  ---@type berth.Location
  local place = sessions.call(session.id, "file/locate", { sessionId = session.id, text = words })
  if place.directory then
    M.pick(session, place.path)
  else
    M.open(session, place.path, place.line)
  end
end

--- Walks the box's directories in a picker.
---@async
---@param session berth.Session
---@param path? string Absent means the workspace root.
function M.pick(session, path)
  ---@type berth.Listing
  local listing = sessions.call(session.id, "file/list", { sessionId = session.id, path = path })
  table.insert(listing.entries, { name = "..", path = vim.fs.dirname(listing.path), directory = true })
  local entry = ask.select(listing.path, listing.entries, function(each)
    return each.name .. (each.directory and "/" or "")
  end)
  M[entry.directory and "pick" or "open"](session, entry.path)
end

---@async
---@param session berth.Session
---@param query string
function M.find(session, query)
  if query == "" then
    return M.pick(session)
  end
  local paths = sessions.call(session.id, "file/search", { sessionId = session.id, query = query }).paths
  if #paths == 0 then
    task.fail("no file in the box matches %q.", query)
  end
  M.open(session, #paths == 1 and paths[1] or ask.select("Files in the box", paths))
end

---@class berth.Node
---@field name string
---@field path string
---@field directory? boolean
---@field root? boolean
---@field listing? berth.Listing Present while the directory is unfolded.

---@param rows berth.Row[]
---@param node berth.Node
---@param indent string
local function add_node(rows, node, indent)
  local marker = node.listing and "▾ " or node.directory and "▸ " or "  "
  local highlight = node.root and "BerthTitle" or node.directory and "BerthDirectory" or nil
  rows[#rows + 1] =
    { indent, { marker, "BerthMuted" }, { node.name, highlight }, item = node, id = indent .. node.path }
  for _, entry in ipairs(node.listing and node.listing.entries or {}) do
    add_node(rows, entry --[[@as berth.Node]], indent .. "  ")
  end
  if node.listing and node.listing.truncated then
    rows[#rows + 1] = { { indent .. "    … more; use :Berth find", "BerthMuted" } }
  end
end

--- Reads a directory again, and those in it that were unfolded.
---@async
---@param id string
---@param node berth.Node
local function unfold(id, node)
  local before = {}
  for _, entry in ipairs(node.listing and node.listing.entries or {}) do
    before[entry.path] = (entry --[[@as berth.Node]]).listing
  end
  local listing = sessions.call(id, "file/list", { sessionId = id, path = node.path })
  for _, entry in ipairs(listing.entries) do
    if entry.directory and before[entry.path] then
      entry.listing = before[entry.path]
      unfold(id, entry)
    end
  end
  node.listing = listing
end

---@param session berth.Session
---@return berth.View
local function tree(session)
  local id, view = session.id, nil ---@type string, berth.View
  local roots, closed = {}, {} ---@type berth.Node[], berth.Root[]

  ---@async
  ---@param method? berth.Method
  ---@param params? table
  local function load(method, params)
    local before = {}
    local listed = server.call(method or "file/roots", params or { sessionId = id }).roots
    for _, root in ipairs(roots) do
      before[root.path] = root
    end
    roots, closed = {}, {}
    for _, root in ipairs(listed) do
      local node = before[root.path] or { name = root.name, path = root.path, directory = true, root = true }
      table.insert(root.closed and closed or roots, node)
    end
    view:draw()
  end

  ---@async
  local function reread()
    load()
    local first_time = not vim.iter(roots):any(function(root)
      return root.listing ~= nil
    end)
    for i, root in ipairs(roots) do
      if root.listing or first_time and i == 1 then
        unfold(id, root)
      end
    end
    view:draw()
  end

  view = View.new({
    name = id .. "/files",
    filetype = "berthfiles",
    session_id = id,
    options = { wrap = false },
    title = function()
      return { { "Box of ", "BerthTitle" }, text.shorten(sessions.title(sessions.get(id) or session), 17) }
    end,
    hint = "",
    changed = function()
      load()
    end,
    shown = reread,
    rows = function()
      local rows = {}
      for _, root in ipairs(roots) do
        add_node(rows, root, " ")
      end
      if #closed > 0 then
        rows[#rows + 1] = { { (" %s closed; a reopens"):format(text.count(#closed, "root")), "BerthMuted" } }
      end
      return rows
    end,
    keys = {
      {
        { "<CR>", "<Tab>" },
        "Open the file, or unfold the directory",
        function(node)
          if node and node.listing then
            node.listing = nil
          elseif node and node.directory then
            unfold(id, node)
          elseif node then
            M.open(session, node.path)
          end
          view:draw()
        end,
      },
      {
        "x",
        "Close this root; it stays closed",
        function(node)
          if not (node and node.root) then
            task.fail("put the cursor on a root.")
          end
          load("file/closeRoot", { sessionId = id, path = node.path })
        end,
      },
      {
        "a",
        "Reopen a closed root",
        function()
          if #closed == 0 then
            task.fail("no root is closed.")
          end
          local root = ask.select("Reopen", closed, function(each)
            return each.name
          end)
          load("file/closeRoot", { sessionId = id, path = root.path, reopen = true })
        end,
      },
      {
        "s",
        "Save this file to your machine",
        function(node)
          require("berth.box.media").save(session, node and node.path or "")
        end,
      },
      {
        "f",
        "Find a file by name",
        function()
          M.find(session, ask.input("Part of its path"))
        end,
      },
      { "R", "Read the directories again", reread },
    },
  })
  return view
end

---@async
---@param session berth.Session
---@param path string
function M.browse(session, path)
  if path ~= "" then
    return M.locate(session, path)
  end
  (View.find(session.id .. "/files") or tree(session)):show("left")
end

return M
