--- The monitor of the agents' lasting shells. It offers no input.
local ask = require("berth.ui.ask")
local buffer = require("berth.ui.buffer")
local keys = require("berth.ui.keys")
local listing = require("berth.ui.listing")
local server = require("berth.server")
local sessions = require("berth.sessions")
local task = require("berth.task")
local text = require("berth.ui.text")
local window = require("berth.ui.window")

local M = {}

local STATES = { running = "BerthActive", idle = "BerthOk", lost = "BerthError" }
local RETRY_MS = 1000

---@param shell berth.Shell|berth.ShellOutput
---@return table
local function state(shell)
  return {
    shell.state .. (shell.exitCode and (" (%d)"):format(shell.exitCode) or ""),
    STATES[shell.state] or "BerthMuted",
  }
end

---@param shell berth.Shell
---@return string
local function command(shell)
  return shell.command ~= "" and text.shorten(shell.command:gsub("%s+", " "), 80) or "(no command yet)"
end

---@async
---@param shell berth.Shell
local function stop(shell)
  ask.confirm(("Stop %s, and every process that it started?"):format(command(shell)), "Stop")
  server.call("shell/stop", { sessionId = shell.sessionId, shellId = shell.id })
end

--- Follows a shell's output in a terminal buffer, which draws its colours. The server lets through no other code.
---@async
---@param shell berth.Shell
local function follow(shell)
  local buf = buffer.create(("%s/shell/%s"):format(shell.sessionId, shell.id), shell.sessionId)
  window.dress(buf, window.plain({ wrap = false }))
  keys.map(buf, {
    {
      "s",
      "Stop this shell",
      function()
        stop(shell)
      end,
    },
    {
      "q",
      "Close",
      function()
        buffer.delete(buf)
      end,
    },
  })
  -- It takes its room from the list, and not from the windows above.
  local list, room = vim.api.nvim_get_current_win(), vim.api.nvim_win_get_height(0)
  local rows = math.min(vim.fn.line("$") + 1, 5)
  local win = window.with_role("output") or window.split(buf, "above", list)
  vim.api.nvim_set_current_win(win)
  vim.api.nvim_win_set_buf(win, buf)
  if not vim.w[win].berth_role then
    vim.w[win].berth_role, vim.wo[win].winfixheight = "output", true
    vim.api.nvim_win_set_height(list, rows)
    vim.api.nvim_win_set_height(win, math.max(room - rows, 8))
  end
  local channel = vim.api.nvim_open_term(buf, {})
  vim.bo[buf].bufhidden = "wipe"
  vim.cmd("normal! G")
  local params = { sessionId = shell.sessionId, shellId = shell.id, color = true }
  while true do
    ---@type berth.ShellOutput?, berth.Failure?
    local read, failure = server.try("shell/read", params, true)
    if not vim.api.nvim_buf_is_loaded(buf) then
      return
    elseif read then
      local gap = params.offset and read.dropped - params.offset or 0
      local note = gap > 0 and ("\27[0m\n[%s were dropped]\n"):format(text.size(gap)) or ""
      vim.api.nvim_chan_send(channel, ((note .. read.output):gsub("\n", "\r\n")))
      window.title(buf, { { text.shorten(command(shell), 50), "BerthTitle" }, "  ", state(read) }, "s stop  q close")
      if not read.more and (read.state == "exited" or read.state == "lost") then
        return
      end
      params.offset, params.wait = read.nextOffset, true
    elseif failure and failure.data then
      error(failure)
    else
      -- The server died, and another is on its way.
      task.sleep(RETRY_MS)
    end
  end
end

--- Lists the shells of the project's sessions and of the current one, or those of one session.
---@async
---@param only? berth.Session
function M.open(only)
  sessions.ready()
  local current = sessions.current()
  listing.open({
    name = "shells",
    title = "Shells",
    session = only,
    live = true,
    hint = "<CR> follow  s stop",
    empty = "The agent has started no lasting shell.",
    fetch = function(call)
      return call("shell/list").shells
    end,
    ---@param shells berth.Shell[]
    rows = function(shells)
      local rows = {}
      for _, shell in ipairs(shells) do
        local session = sessions.get(shell.sessionId)
        local alive = shell.state == "running" or shell.state == "idle"
        if session and (only or current and current.id == session.id or sessions.in_project(session)) then
          rows[#rows + 1] = {
            { text.shorten(sessions.title(session), 24), "BerthName" },
            state(shell),
            text.duration(shell.ageSeconds),
            alive and text.duration(shell.idleSeconds) or "",
            alive and shell.cpuPercent .. "%" or "",
            alive and text.size(shell.memoryBytes) or "",
            command(shell),
            item = shell,
            id = shell.sessionId .. "/" .. shell.id,
          }
        end
      end
      return listing.table({ "Session", "State", "Age", "Idle", "CPU", "Memory", "Command" }, rows)
    end,
    keys = {
      { "<CR>", "Follow its output", listing.on_item(function(shell)
        task.run(follow, shell)
      end) },
      { "s", "Stop it", listing.on_item(stop) },
    },
  })
end

return M
