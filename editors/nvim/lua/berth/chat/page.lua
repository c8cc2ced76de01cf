--- Keeps a buffer in step with a transcript, drawing only the blocks that changed.
local Transcript = require("berth.chat.transcript")
local buffer = require("berth.ui.buffer")
local render = require("berth.chat.render")
local server = require("berth.server")
local sessions = require("berth.sessions")
local task = require("berth.task")

---@class berth.Page
---@field id string The session's.
---@field buf integer
---@field transcript berth.Transcript
---@field first integer The `seq` of the earliest event held.
---@field last? integer That of the latest. Absent until the first page has come.
---@field private footer berth.Row[]
---@field private due? boolean
---@field private paging? boolean
local Page = {}
Page.__index = Page

local EVENTS_PER_PAGE, MOST_LINES, REDRAW_MS = 500, 20000, 30

--- The first line is the header. Then come the blocks, and the footer.
---@param id string
---@param buf integer
---@return berth.Page
function Page.new(id, buf)
  buffer.paint(buf, 0, -1, { {}, {} })
  return setmetatable({ id = id, buf = buf, transcript = Transcript.new(), first = 1, footer = { {} } }, Page)
end

--- Reads the end of the transcript if that has not been done, and has the server send all that follows.
---@async
function Page:follow()
  if not self.last then
    local last = server.call("session/get", { sessionId = self.id }).lastSeq
    local events = self:fetch(last + 1)
    if not self.last then
      self.transcript:prepend(events)
      self.first, self.last = events[1] and events[1].seq or 1, last
      self:draw()
    end
  end
  server.call("session/subscribe", { sessionId = self.id, after = self.last })
end

---@private
---@async
---@param before integer
---@return berth.Event[]
function Page:fetch(before)
  return server.call("session/events", { sessionId = self.id, before = before, limit = EVENTS_PER_PAGE }).events
end

--- Takes an event only if it is the next one. Any other is from a subscription that has been replaced.
---@param event berth.Event
---@return boolean taken
function Page:append(event)
  if not self.last or event.seq ~= self.last + 1 then
    return false
  end
  self.last = event.seq
  self.transcript:add(event)
  self:draw_soon()
  return true
end

---@async
function Page:earlier()
  if self.paging or self.first <= 1 then
    return
  end
  self.paging = true
  task.finally(function()
    local before = self.first
    local events = self:fetch(before)
    if before == self.first and events[1] then
      self.first = events[1].seq
      self.transcript:prepend(events)
      self:draw(true)
    end
  end, function()
    self.paging = false
  end)
end

function Page:draw_soon()
  if not self.due then
    self.due = true
    vim.defer_fn(function()
      self.due = false
      self:draw()
    end, REDRAW_MS)
  end
end

---@private
---@param lines integer
function Page:trim(lines)
  local blocks, count, dropped = self.transcript.blocks, 0, 0
  while lines - dropped > MOST_LINES / 2 and count < #blocks - 1 do
    count, dropped = count + 1, dropped + #blocks[count + 1].rows
  end
  buffer.paint(self.buf, 1, 1 + dropped, {})
  self.transcript:drop(count)
  self.first = self.transcript.blocks[1].event.seq
end

--- A window whose cursor is in the footer follows the end. Any other stays with its text.
---@param at_top? boolean Whether the new lines go above what the user is reading.
function Page:draw(at_top)
  local session = sessions.get(self.id)
  if not session or not vim.api.nvim_buf_is_loaded(self.buf) then
    return
  end
  local length, windows = vim.api.nvim_buf_line_count(self.buf), vim.fn.win_findbuf(self.buf)
  local following, positions = {}, {}
  for _, win in ipairs(windows) do
    positions[win] = vim.api.nvim_win_call(win, vim.fn.winsaveview)
    following[#following + 1] = positions[win].lnum > length - #self.footer and win or nil
  end

  local line = 1
  for i, block in ipairs(self.transcript.blocks) do
    if block.stale or not block.rows then
      local rows = render.block(block, session, self.transcript.blocks[i - 1])
      rows = self.transcript.abandoned[Transcript.turn_of(block)] and render.dimmed(rows) or rows
      buffer.paint(self.buf, line, line + #(block.rows or {}), rows)
      block.rows, block.stale = rows, false
    end
    line = line + #block.rows
  end
  local footer = require("berth.chat.footer").rows(session, self.transcript.usage)
  local shift = line + #self.footer - length
  if not vim.deep_equal(footer, self.footer) then
    self.footer = footer
    buffer.paint(self.buf, line, -1, footer)
  end
  if line > MOST_LINES and #following == #windows and not at_top then
    self:trim(line)
  end
  local header = self.first > 1 and ("↑ %d earlier events: move here to read them"):format(self.first - 1)
    or ("%s in %s"):format(session.agent, sessions.environment(session))
  buffer.paint(self.buf, 0, 1, { { { header, "BerthMuted" } } })

  for win, position in pairs(positions) do
    vim.api.nvim_win_call(win, function()
      if at_top then
        vim.fn.winrestview({ lnum = position.lnum + shift, topline = position.topline + shift })
      elseif position.lnum == length then
        vim.cmd("keepjumps normal! G0zb")
      elseif vim.list_contains(following, win) then
        vim.fn.cursor(position.lnum + shift, position.col + 1)
      elseif shift == 0 then
        vim.fn.winrestview(position)
      end
    end)
  end
  self:colour_visible()
end

--- Markdown is parsed only once it comes into sight, so that a long transcript opens at once.
function Page:colour_visible()
  local found = false
  for _, win in ipairs(vim.fn.win_findbuf(self.buf)) do
    local top, line = vim.fn.line("w0", win), 2
    local bottom = top + vim.api.nvim_win_get_height(win)
    for _, block in ipairs(self.transcript.blocks) do
      local after = line + #(block.rows or {})
      if line <= bottom and after > top and block.event.kind == "text" and not block.coloured then
        block.coloured, block.stale, found = true, true, true
      end
      line = after
    end
  end
  if found then
    self:draw()
  end
end

---@param line integer From 1.
---@return berth.Row row
---@return berth.Block? block
---@return integer start The line of the block's heading.
function Page:at(line)
  local start = 2
  for _, block in ipairs(self.transcript.blocks) do
    local rows = block.rows or {}
    if line >= start and line < start + #rows then
      return rows[line - start + 1], block, start + (#rows[1] == 0 and 1 or 0)
    end
    start = start + #rows
  end
  return self.footer[line - start + 1] or {}, nil, start
end

---@param blocks berth.Block[]
---@param open boolean
function Page:unfold(blocks, open)
  for _, block in ipairs(blocks) do
    if render.FOLDED[block.event.kind] then
      block.open, block.stale = open, true
    end
  end
  self:draw()
end

return Page
