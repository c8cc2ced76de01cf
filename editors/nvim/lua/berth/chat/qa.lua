--- Auto QA's runs, in the chat and on the review.
local sessions = require("berth.sessions")
local text = require("berth.ui.text")

local M = {}

local STATUS = {
  running = { "◐ ", "BerthActive" },
  passed = { "✓ ", "BerthOk" },
  failed = { "✗ ", "BerthError" },
  incomplete = { "! ", "BerthWarning" },
}

---@param status berth.QAStatus
---@return table
local function mark(status)
  return STATUS[status] or { "○ ", "BerthMuted" }
end

---@param run berth.QARun
---@return berth.Row
function M.verdict(run)
  local outdated = run.outdated and " (files have changed since)" or ""
  return {
    mark(run.status),
    { run.verdict, run.outdated and "BerthMuted" or mark(run.status)[2] },
    { outdated, "BerthWarning" },
  }
end

--- Folded, a run shows its verdict and each case's title. Unfolded, it adds steps, observations and evidence.
---@param run berth.QARun
---@param open boolean?
---@return berth.Row[]
function M.rows(run, open)
  local rows =
    { vim.list_extend({ { open and "▾ " or "▸ ", "BerthMuted" }, item = { fold = true } }, M.verdict(run)) }
  local function add(prefix, value, highlight)
    for _, line in ipairs(open and text.lines(value) or {}) do
      rows[#rows + 1] = { { prefix .. line, highlight } }
    end
  end
  for _, case in ipairs(run.cases) do
    local notes = text.join(
      ", ",
      #case.attempts > 1 and text.count(#case.attempts, "attempt"),
      case.durationMs and text.duration(case.durationMs / 1000)
    )
    rows[#rows + 1] = { "    ", mark(case.status), case.title, { "  " .. notes, "BerthMuted" }, item = { fold = true } }
    for i, step in ipairs(case.steps) do
      add("        ", ("%d. %s"):format(i, step))
    end
    add("        ", "Expected: " .. case.expected)
    for i, attempt in ipairs(open and case.attempts or {}) do
      rows[#rows + 1] = { "        ", mark(attempt.status), ("Attempt %d"):format(i) }
      add("          │ ", attempt.observed or "", "BerthMuted")
      for _, media in ipairs(attempt.evidence) do
        rows[#rows + 1] = { "          ", { media.path, "BerthDirectory" }, item = { path = media.path } }
      end
    end
  end
  add("    ", run.summary or "")
  return rows
end

---@async
---@param session berth.Session
function M.verify(session)
  require("berth.chat").show(session)
  sessions.call(session.id, "qa/verify")
end

return M
