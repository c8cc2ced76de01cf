--- The versions of one change, side by side in diff mode under the review's list.
local Choices = require("berth.review.choices")
local buffer = require("berth.ui.buffer")
local content = require("berth.ui.content")
local keys = require("berth.ui.keys")
local server = require("berth.server")
local task = require("berth.task")
local text = require("berth.ui.text")
local window = require("berth.ui.window")

---@alias berth.Side "host"|"base"|"box"|"result"

---@class berth.Panes
---@field review berth.Review
---@field change berth.Change
---@field diff berth.ChangeDiff
---@field buffers table<berth.Side, integer>
---@field windows table<berth.Side, integer>
local Panes = {}
Panes.__index = Panes

local TITLES = { host = "Yours", base = "Base", box = "Box", result = "Result" }

---@async
---@param review berth.Review
---@param change berth.Change
---@return berth.Panes
function Panes.load(review, change)
  local diff = server.call("pull/diff", { planId = review.plan.planId, changeId = change.id })
  return setmetatable({ review = review, change = change, diff = diff, buffers = {}, windows = {} }, Panes)
end

--- The side that is written to, and the side that the changes come from.
---@return berth.Side, berth.Side
function Panes:sides()
  if self.review.plan.direction == "toBox" then
    return "box", "host"
  end
  return "host", "box"
end

---@private
---@param buf integer
function Panes:make_result(buf)
  buffer.make_editable(buf)
  vim.bo[buf].buftype, vim.bo[buf].modified = "acwrite", false
  vim.api.nvim_create_autocmd("BufWriteCmd", {
    buffer = buf,
    callback = function()
      local marker = vim.fn.search([[\v^(\<{7}|\>{7}) (yours|box)\r?$]], "cnw")
      if marker > 0 then
        return task.say(("line %d still has a conflict marker."):format(marker), vim.log.levels.WARN)
      end
      self.review.choices:resolve(self.change, content.of(buf))
      vim.bo[buf].modified = false
      self.review:draw()
      task.say("resolved. P in the list writes it.")
    end,
  })
end

---@param side berth.Side
---@return integer
function Panes:buffer(side)
  local buf, change, diff = self.buffers[side], self.change, self.diff
  if buf and vim.api.nvim_buf_is_loaded(buf) then
    return buf
  end
  local id, _, source = self.review.id, self:sides()
  local resolved = self.review.choices:of(change).resolved
  local value = side == "result" and (resolved or diff.marked or diff.merged or diff[source]) or diff[side]
  local name = ("%s/%s/%s/%s"):format(id, TITLES[side]:lower(), change.repository, change.path)
  buf = content.document(name, id, change.path, value or "")
  self.buffers[side], vim.b[buf].berth_document = buf, false
  local note = not value and "no such file"
    or text.join(
      ", ",
      vim.bo[buf].fileformat == "dos" and "CRLF",
      value ~= "" and not vim.bo[buf].endofline and "no final newline",
      diff.encoding
    )
  local hint = ({ result = ":w accepts", [source] = "a take  s skip  g? keys" })[side]
  window.title(buf, {
    { TITLES[side] .. " ", "BerthTitle" },
    text.shorten(vim.fs.basename(change.path), 30),
    { " " .. note, "BerthMuted" },
  }, hint)
  if side == "result" then
    self:make_result(buf)
  else
    keys.map(buf, require("berth.review.keys").for_pane(self, side))
  end
  -- A jump from the quickfix list shows only this buffer, in a window of its own choosing.
  vim.api.nvim_create_autocmd("BufEnter", {
    buffer = buf,
    callback = vim.schedule_wrap(function()
      local astray = self.review.shown ~= self or vim.api.nvim_get_current_win() ~= self.windows[side]
      if astray and vim.api.nvim_get_current_buf() == buf and vim.fn.bufwinid(self.review.view.buf) ~= -1 then
        self:show(side, vim.fn.line("."))
      end
    end),
  })
  self:annotate()
  return buf
end

--- Writes each hunk's decision, and the comments, beside their lines.
function Panes:annotate()
  local choices, _, source = self.review.choices, self:sides()
  local buf = self.buffers[source]
  if not buf or not vim.api.nvim_buf_is_loaded(buf) then
    return
  end
  local function note(line, chunks, highlight)
    line = math.max(math.min(line, vim.api.nvim_buf_line_count(buf) - 1), 0)
    local options = { virt_text = { { chunks, highlight } }, virt_text_pos = "eol", hl_mode = "combine" }
    vim.api.nvim_buf_set_extmark(buf, buffer.namespace, line, 0, options)
  end
  vim.api.nvim_buf_clear_namespace(buf, buffer.namespace, 0, -1)
  for i, hunk in ipairs(choices:of(self.change).resolved and {} or self.diff.hunks) do
    local verb = choices:of_hunk(self.change, i)
    note(
      hunk[source].start,
      (" ◂ %s%s"):format(verb, hunk.conflict and " (conflict)" or ""),
      Choices.HIGHLIGHTS[verb]
    )
  end
  for _, comment in ipairs(choices.comments) do
    if comment.changeId == self.change.id then
      note(comment.lines and comment.lines["end"] - 1 or 0, " “" .. text.line(comment.text) .. "”", "BerthWarning")
    end
  end
end

--- The hunk at or next to a line of one side.
---@param side berth.Side
---@param line integer From 1.
---@return integer
function Panes:hunk_at(side, line)
  local beside
  for i, hunk in ipairs(self.diff.hunks) do
    local range = hunk[side]
    if line > range.start and line <= range["end"] then
      return i
    elseif range.start == range["end"] and (line == range.start or line == range.start + 1) then
      beside = i
    end
  end
  return beside or task.fail("the cursor is not on a hunk. ]c and [c go to one.")
end

--- Closes every window of the review's tab page but its list and the quickfix list.
---@param review berth.Review
function Panes.clear(review)
  local list = vim.fn.win_findbuf(review.view.buf)[1]
  review.shown = nil
  if not list then
    return
  end
  vim.api.nvim_win_call(list, function()
    vim.cmd("diffoff!")
  end)
  for _, win in ipairs(vim.api.nvim_tabpage_list_wins(vim.api.nvim_win_get_tabpage(list))) do
    local buf = vim.api.nvim_win_get_buf(win)
    if win ~= list and vim.b[buf].berth_session == review.id and not vim.w[win].berth_role then
      window.close(win)
    end
  end
end

--- A conflict has the base in the middle, or the result once that is being edited.
---@param focus? berth.Side Absent means that the cursor stays in the list.
---@param line? integer
function Panes:show(focus, line)
  local review, target, source = self.review, self:sides()
  local list = review:reveal()
  local edited = focus == "result" or self.buffers.result and vim.api.nvim_buf_is_loaded(self.buffers.result)
  local middle = edited and "result" or self.change.conflict and "base" or nil
  Panes.clear(review)
  review.shown, self.windows = self, {}
  local beside
  for _, side in ipairs(middle and { target, middle, source } or { target, source }) do
    beside = window.split(self:buffer(side), beside and "right" or "below", beside or list)
    self.windows[side] = beside
  end
  window.fit(list, #review.view.rows)
  for _, win in pairs(self.windows) do
    vim.api.nvim_win_call(win, vim.cmd.diffthis)
  end
  vim.cmd("horizontal wincmd =")
  local first = self.diff.hunks[1]
  vim.api.nvim_set_current_win(self.windows[focus or source] or self.windows[source])
  vim.fn.cursor(line or first and first[focus == "result" and target or source].start + 1 or 1, 1)
  if not focus then
    vim.api.nvim_set_current_win(list)
  end
end

---@return boolean
function Panes:has_unwritten_result()
  local buf = self.buffers.result
  return buf ~= nil and vim.api.nvim_buf_is_loaded(buf) and vim.bo[buf].modified
end

function Panes:delete()
  for _, buf in pairs(self.buffers) do
    buffer.delete(buf)
  end
end

return Panes
