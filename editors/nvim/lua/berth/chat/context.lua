--- Makes attachments from what the editor has.
local content = require("berth.ui.content")
local task = require("berth.task")
local text = require("berth.ui.text")

local M = {}

local LARGEST_FILE = 10 * 2 ^ 20

---@param buf integer
---@return string?
local function path_of(buf)
  local name = vim.api.nvim_buf_get_name(buf)
  return vim.b[buf].berth_path or vim.bo[buf].buftype == "" and name ~= "" and name or nil
end

--- The current buffer, or from a chat the file beside it.
---@return integer
local function source_buffer()
  local windows = { vim.api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr("#")) }
  for _, win in ipairs(vim.list_extend(windows, vim.api.nvim_tabpage_list_wins(0))) do
    if path_of(vim.api.nvim_win_get_buf(win)) then
      return vim.api.nvim_win_get_buf(win)
    end
  end
  return task.fail("no file is open in this tab page.")
end

---@param typed string
---@return string path
---@return string bytes
local function read(typed)
  local path = vim.fn.fnamemodify(vim.fs.normalize((typed:gsub("\\ ", " ")), { expand_env = false }), ":p")
  local stat = vim.uv.fs_stat(path)
  if not stat or stat.type ~= "file" then
    task.fail("%s is not a file.", path)
  elseif stat.size > LARGEST_FILE then
    task.fail("%s takes %s; the limit is %s.", path, text.size(stat.size), text.size(LARGEST_FILE))
  end
  local file, problem = io.open(path, "rb")
  file = file or task.fail("%s", problem)
  local bytes = file:read("*a")
  file:close()
  return path, bytes
end

---@param first integer
---@param last integer
---@return berth.Attachment
function M.selection(first, last)
  local lines = vim.api.nvim_buf_get_lines(0, first - 1, last, false)
  return { kind = "selection", path = path_of(0), text = table.concat(lines, "\n"), startLine = first, endLine = last }
end

---@param typed string Empty means the current buffer, as it is now.
---@return berth.Attachment
function M.file(typed)
  if typed ~= "" then
    local path, bytes = read(typed)
    return { kind = "file", path = path, text = bytes }
  end
  local buf = source_buffer()
  return { kind = "file", path = path_of(buf), text = content.of(buf) }
end

---@return berth.Attachment
function M.diagnostics()
  local buf, lines = source_buffer(), {}
  for i, found in ipairs(vim.diagnostic.get(buf)) do
    local severity = vim.diagnostic.severity[found.severity]:lower()
    lines[i] = ("%d:%d: %s: %s"):format(found.lnum + 1, found.col + 1, severity, (found.message:gsub("\n", " ")))
  end
  if #lines == 0 then
    task.fail("%s has no diagnostics.", vim.fs.basename(path_of(buf)))
  end
  return { kind = "diagnostics", path = path_of(buf), text = table.concat(lines, "\n") }
end

---@async
---@param typed string
---@return berth.Attachment
function M.image(typed)
  local path, bytes = read(typed ~= "" and typed or require("berth.ui.ask").input("Image", nil, "file"))
  return { kind = "image", path = path, data = vim.base64.encode(bytes) }
end

---@param attachment berth.Attachment
---@return string
function M.label(attachment)
  local name = text.line(vim.fs.basename(attachment.path) or "selection")
  if attachment.startLine then
    return ("%s:%d-%d"):format(name, attachment.startLine, attachment.endLine)
  end
  return attachment.kind == "diagnostics" and "diagnostics of " .. name or name
end

return M
