--- Turns blocks into rows. A row's item says what <CR> does there: `fold`, `path`, `queued` or `action`.
local markdown = require("berth.chat.markdown")
local text = require("berth.ui.text")

local M = {}

M.FOLDED = { tool = true, thought = true }

local STATUS = {
  pending = { "○ ", "BerthMuted" },
  running = { "◐ ", "BerthActive" },
  completed = { "✓ ", "BerthOk" },
  failed = { "✗ ", "BerthError" },
}

---@param rows berth.Row[]
---@param prefix string
---@param value string
---@param highlight? string
---@return berth.Row[]
local function add_lines(rows, prefix, value, highlight)
  for _, line in ipairs(text.lines(value)) do
    rows[#rows + 1] = { { prefix .. line, highlight } }
  end
  return rows
end

---@param rows berth.Row[]
---@param edit berth.ToolEdit
local function add_edit(rows, edit)
  rows[#rows + 1] = { "    ", { edit.path, "BerthDirectory" }, item = { path = edit.path } }
  ---@diagnostic disable-next-line: deprecated, undefined-field
  local diff = (vim.text.diff or vim.diff)(
    edit.oldText and edit.oldText .. "\n" or "",
    edit.newText .. "\n",
    { ctxlen = 2 }
  )
  for _, line in
    ipairs(text.lines(diff --[[@as string]]))
  do
    local highlight = ({ ["+"] = "BerthAdded", ["-"] = "BerthRemoved", ["@"] = "BerthMuted" })[line:sub(1, 1)]
    rows[#rows + 1] = { { "    " .. line, highlight } }
  end
end

---@param block berth.Block
---@return table
local function fold_marker(block)
  return { block.open and "▾ " or "▸ ", "BerthMuted" }
end

---@type table<string, fun(event: berth.Event, block: berth.Block, session: berth.Session): berth.Row[]>
local kinds = {}

function kinds.prompt(event)
  local rows = add_lines({ {} }, "┃ ", event.text, "BerthPrompt")
  for _, label in ipairs(event.attached or {}) do
    rows[#rows + 1] = { { "┃ ", "BerthPrompt" }, { "+ " .. label, "BerthMuted" } }
  end
  return vim.list_extend(rows, { {} })
end

function kinds.text(event, block, session)
  if session.agent == "shell" or not block.coloured then
    return add_lines({}, "", event.text)
  end
  return markdown.rows(text.lines(event.text), block.fence)
end

function kinds.thought(event, block)
  local summary = block.open and "" or ": " .. text.shorten(vim.trim(text.clean(event.text)):match("[^\n]*"), 50)
  local rows = { { fold_marker(block), { "Thought" .. summary, "BerthMuted" }, item = { fold = true } } }
  return block.open and add_lines(rows, "    ", event.text, "BerthMuted") or rows
end

function kinds.notice(event)
  return add_lines({}, "! ", event.text, "BerthWarning")
end

function kinds.tool(event, block)
  local call = event.tool
  if not call then
    return {}
  end
  local title = text.lines(call.title)
  local heading = text.shorten((title[1] or call.kind) .. (#title > 1 and " …" or ""), block.open and 2000 or 100)
  local rows = { { fold_marker(block), STATUS[call.status] or STATUS.pending, heading, item = { fold = true } } }
  if not block.open then
    return rows
  end
  add_lines(rows, "    ", table.concat(title, "\n", 2))
  if not call.edits then
    add_lines(rows, "    ", call.input or "", "BerthMuted")
    for _, path in ipairs(call.paths or {}) do
      rows[#rows + 1] = { "    ", { path, "BerthDirectory" }, item = { path = path } }
    end
  end
  for _, edit in ipairs(call.edits or {}) do
    add_edit(rows, edit)
  end
  add_lines(rows, "  │ ", call.output or "")
  return #rows > 1 and rows or add_lines(rows, "    ", "no output", "BerthMuted")
end

function kinds.plan(event)
  local rows = { { { "Plan", "BerthTitle" } } }
  for _, step in ipairs(event.plan or {}) do
    local words = { step.text, step.status == "completed" and "BerthMuted" or nil }
    rows[#rows + 1] = { "  ", STATUS[step.status] or STATUS.pending, words }
  end
  return rows
end

function kinds.question(event)
  local question = event.question or {}
  local rows = add_lines({}, "? ", question.title or "", "BerthWarning")
  return vim.list_extend(rows, markdown.rows(text.lines(question.detail or "")))
end

function kinds.answer(event)
  local values = {}
  for _, given in vim.spairs(event.answer and event.answer.values or {}) do
    vim.list_extend(values, given)
  end
  return add_lines({}, "┃ ", #values > 0 and table.concat(values, ", ") or "(no answer)", "BerthPrompt")
end

function kinds.turnEnd(event)
  if event.stopReason == "end_turn" then
    return {}
  end
  return add_lines(
    {},
    "",
    "■ The turn " .. M.outcome(event),
    event.stopReason == "error" and "BerthError" or "BerthMuted"
  )
end

--- How a turn ended, as the rest of a sentence.
---@param event berth.Event
---@return string
function M.outcome(event)
  local words = { end_turn = "has ended.", cancelled = "was cancelled.", error = "failed. " .. (event.text or "") }
  return words[event.stopReason] or ("ended early: %s."):format(event.stopReason)
end

--- An event of a kind that came after this plugin shows its text, if it has one.
---@param block berth.Block
---@param session berth.Session
---@param previous? berth.Block
---@return berth.Row[]
function M.block(block, session, previous)
  local kind, before = block.event.kind, previous and previous.event.kind or "prompt"
  local rows = kinds[kind] and kinds[kind](block.event, block, session)
    or add_lines({}, "", block.event.text, "BerthMuted")
  local together = kind == before or M.FOLDED[kind] and M.FOLDED[before] or kind == "prompt" or before == "prompt"
  if #rows > 0 and not together then
    table.insert(rows, 1, {})
  end
  return rows
end

---@param count integer?
---@return string
local function tokens(count)
  return (count or 0) < 1000 and tostring(count or 0) or ("%.1fk"):format(count / 1000)
end

---@param usage berth.Usage
---@return string
local function usage_text(usage)
  return text.join(
    " · ",
    usage.contextUsed
      and text.join(" of ", tokens(usage.contextUsed), usage.contextSize and tokens(usage.contextSize)) .. " context",
    usage.outputTokens and ("%s in, %s out"):format(tokens(usage.inputTokens), tokens(usage.outputTokens)),
    usage.cost and ("%.2f %s"):format(usage.cost, usage.currency or "")
  )
end

--- What follows the transcript: what the session is doing, and what waits.
---@param session berth.Session
---@param usage berth.Usage
---@return berth.Row[]
function M.footer(session, usage)
  local rows = { {} }
  ---@param words string
  ---@param highlight string
  ---@param item? table
  local function add(words, highlight, item)
    rows[#rows + 1] = { { words, highlight }, item = item }
  end
  for _, question in ipairs(session.questions) do
    add(("? %s  (a answers)"):format(text.shorten(question.title, 80)), "BerthWarning", { action = "answer" })
  end
  if session.status == "creating" then
    add("◐ Making the box…  (<C-c> gives up)", "BerthActive")
  elseif session.status == "running" and not session.waiting then
    add("◐ Working…  (<C-c> cancels)", "BerthActive")
  elseif session.status == "stopped" then
    add("■ Stopped.  (<CR> here resumes)", "BerthMuted", { action = "resume" })
  end
  add_lines(rows, "", session.error or "", "BerthError")
  for _, queued in ipairs(session.queue) do
    add(
      ("○ Queued: %s  (x removes)"):format(text.shorten(queued.preview:gsub("%s+", " "), 60)),
      "BerthMuted",
      { queued = queued }
    )
  end
  local unpulled = vim.iter(session.repositories):any(function(repository)
    return repository.unpulled == true
  end)
  if unpulled and session.status == "idle" then
    add("● There are changes to pull.  (p reviews)", "BerthChanged", { action = "pull" })
  end
  return add_lines(rows, "", usage_text(usage), "BerthMuted")
end

return M
