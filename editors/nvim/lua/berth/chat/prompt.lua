--- Writing and sending prompts.
local ask = require("berth.ui.ask")
local buffer = require("berth.ui.buffer")
local chat = require("berth.chat")
local composer = require("berth.ui.composer")
local context = require("berth.chat.context")
local server = require("berth.server")
local sessions = require("berth.sessions")
local signal = require("berth.signal")
local task = require("berth.task")
local text = require("berth.ui.text")
local window = require("berth.ui.window")

local M = {}

--- What goes with each session's next prompt.
---@type table<string, berth.Attachment[]>
local attached = {}

---@param id string
---@return integer?
local function composer_of(id)
  local buf = buffer.find(id .. "/prompt")
  return buf and vim.api.nvim_buf_is_loaded(buf) and buf or nil
end

---@param id string?
local function decorate(id)
  local session = sessions.get(id)
  local buf = session and composer_of(session.id)
  if session and buf then
    local where = (" · %s · %s"):format(session.agent, sessions.environment(session))
    window.title(buf, { "→ ", { text.shorten(sessions.title(session), 30), "BerthTitle" }, where }, "<C-s> send")
    composer.list_attachments(buf, vim.tbl_map(context.label, attached[session.id] or {}))
  end
end

--- A prompt that is refused goes back to the composer with its attachments.
---@async
---@param session berth.Session
---@param prompt string
local function send(session, prompt)
  local id, attachments = session.id, attached[session.id]
  local page = chat.ensure(session)
  attached[id] = nil
  decorate(id)
  for _, win in ipairs(vim.fn.win_findbuf(page.buf)) do
    vim.api.nvim_win_set_cursor(win, { vim.api.nvim_buf_line_count(page.buf), 0 })
  end
  task.finally(function()
    sessions.call(id, "turn/start", { sessionId = id, prompt = prompt, context = attachments })
  end, function(sent)
    if not sent and sessions.get(id) then
      local buf = M.buffer(session)
      composer.set(buf, text.join("\n", prompt, composer.text(buf)))
      attached[id] = vim.list_extend(attachments or {}, attached[id] or {})
      decorate(id)
    end
  end)
end

--- The session's composer.
---@param session berth.Session
---@return integer
function M.buffer(session)
  local id = session.id
  local buf = composer_of(id)
  if buf then
    return buf
  end
  local complete = require("berth.chat.complete")
  buf = composer.create(id .. "/prompt", id, function()
    local prompt = composer.text(0)
    if prompt == "" then
      task.fail("write a prompt first.")
    end
    composer.set(0, "")
    send(assert(sessions.get(id)), prompt)
  end, {
    {
      "<C-c>",
      "Cancel the running turn",
      function()
        M.cancel(assert(sessions.get(id)))
      end,
    },
  })
  complete.attach(buf, id)
  decorate(id)
  return buf
end

---@param id string
---@param attachment berth.Attachment?
local function add(id, attachment)
  attached[id] = vim.list_extend(attached[id] or {}, { attachment })
  decorate(id)
end

---@async
---@param session berth.Session
---@param call berth.Call
function M.command(session, call)
  local from = vim.api.nvim_get_current_win()
  add(session.id, call.selection)
  chat.show(session)
  if call.args == "" then
    return composer.enter(M.buffer(session))
  end
  vim.api.nvim_set_current_win(from)
  send(session, call.args)
end

---@async
---@param session berth.Session
---@param call berth.Call
function M.attach(session, call)
  local kind, rest = call.args:match("^(%S*)%s*(.*)$")
  if kind == "clear" then
    attached[session.id] = nil
    decorate(session.id)
    return task.say("the next prompt has no attachments.")
  end
  local make = ({ [""] = context.file, file = context.file, diagnostics = context.diagnostics, image = context.image })[kind]
  if not make then
    task.fail("attach what? Give a range, or one of file, diagnostics, image and clear.")
  end
  local attachment = kind == "" and call.selection or make(rest)
  add(session.id, attachment)
  task.say(
    ("%s goes with the next prompt to “%s”."):format(
      context.label(attachment),
      text.shorten(sessions.title(session), 24)
    )
  )
end

---@async
---@param session berth.Session
function M.cancel(session)
  if session.status == "creating" then
    return require("berth.progress").abort()
  end
  server.call("turn/cancel", { sessionId = session.id })
end

---@async
---@param session berth.Session
---@param queued? berth.QueuedPrompt
function M.unqueue(session, queued)
  if #session.queue == 0 then
    task.fail("no prompt is queued.")
  end
  queued = queued or ask.select("Remove from the queue", session.queue, function(each)
    return each.preview
  end)
  server.call("turn/cancel", { sessionId = session.id, turnId = queued.turnId })
end

signal.on("changed", decorate)
signal.on("deleted", function(id)
  attached[id] = nil
end)

return M
