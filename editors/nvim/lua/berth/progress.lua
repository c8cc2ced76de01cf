--- Shows the server's slow work in a corner, and gives it up on request.
local ask = require("berth.ui.ask")
local server = require("berth.server")
local signal = require("berth.signal")
local task = require("berth.task")
local text = require("berth.ui.text")

local M = {}

---@type table<any, berth.ProgressValue>
local running = {}
---@type integer?
local window

---@param work berth.ProgressValue
---@return string
local function describe(work)
  local percentage = work.percentage and work.percentage .. "%"
  return text.line(text.join(" · ", work.title, work.message, percentage))
end

local function draw()
  if window then
    pcall(vim.api.nvim_win_close, window, true)
    window = nil
  end
  local lines, width = {}, 1
  for _, work in pairs(running) do
    lines[#lines + 1] = " " .. text.shorten(describe(work), 70) .. (work.cancellable and "  (:Berth abort) " or " ")
    width = math.max(width, vim.api.nvim_strwidth(lines[#lines]))
  end
  if #lines == 0 or vim.fn.getcmdwintype() ~= "" then
    return
  end
  local buf = vim.api.nvim_create_buf(false, true)
  vim.bo[buf].bufhidden = "wipe"
  vim.api.nvim_buf_set_lines(buf, 0, -1, false, lines)
  window = vim.api.nvim_open_win(buf, false, {
    relative = "editor",
    anchor = "SE",
    row = vim.o.lines - vim.o.cmdheight - 1,
    col = vim.o.columns,
    width = width,
    height = #lines,
    style = "minimal",
    border = "none",
    focusable = false,
    noautocmd = true,
  })
end

---@async
function M.abort()
  local tokens = vim.tbl_filter(function(token)
    return running[token].cancellable == true
  end, vim.tbl_keys(running))
  if #tokens == 0 then
    task.fail("nothing slow is under way. :Berth cancel ends the agent's turn.")
  end
  local token = #tokens == 1 and tokens[1]
    or ask.select("Give up", tokens, function(each)
      return describe(running[each] or { kind = "end", title = "finished" })
    end)
  server.notify("$/cancelRequest", { id = token })
end

---@param params berth.ProgressParams
signal.on("$/progress", function(params)
  local value = params.value
  local begun = value.kind ~= "begin" and running[params.token] or value
  value.title, value.cancellable = begun.title, begun.cancellable
  running[params.token] = value.kind ~= "end" and value or nil
  draw()
end)

signal.on("slow", function(request)
  if not running[request.id] then
    running[request.id] =
      { kind = "begin", title = ("Berth: waiting for %s…"):format(request.method), cancellable = true }
    draw()
  end
end)

signal.on("answered", function(id)
  if running[id] then
    running[id] = nil
    draw()
  end
end)

signal.on("disconnected", function()
  running = {}
  draw()
end)

return M
