local buffer = require("berth.ui.buffer")
local task = require("berth.task")
local text = require("berth.ui.text")
local window = require("berth.ui.window")

---@class berth.Key
---@field [1] string|string[] What to press.
---@field [2] string What it does.
---@field [3] async fun(item: any, first: integer, last: integer) Gets the row's item, and the selected lines.
---@field modes? string[]

local M = {}

---@param key berth.Key
---@return string[]
local function presses(key)
  local given = key[1]
  return type(given) == "table" and given or { given }
end

---@param keys berth.Key[]
local function help(keys)
  local rows = {}
  for i, key in ipairs(keys) do
    rows[i] = { { " " .. text.pad(table.concat(presses(key), " "), 15), "BerthKey" }, key[2] }
  end
  local buf = buffer.create("keys")
  buffer.paint(buf, 0, -1, rows)
  window.float(buf, "Keys", 78, #rows)
  local close = vim.schedule_wrap(function()
    buffer.delete(buf)
  end)
  vim.api.nvim_create_autocmd("WinLeave", { buffer = buf, callback = close })
  for _, press in ipairs({ "q", "<Esc>", "g?" }) do
    vim.keymap.set("n", press, close, { buffer = buf, nowait = true })
  end
end

--- Maps keys in one buffer, and `g?` to list them.
---@param buf integer
---@param keys berth.Key[]
---@param item_at? fun(line: integer): any
function M.map(buf, keys, item_at)
  for _, key in ipairs(keys) do
    for _, press in ipairs(presses(key)) do
      vim.keymap.set(key.modes or "n", press, function()
        local first, last = vim.fn.line("v"), vim.fn.line(".")
        if vim.fn.mode():match("[vV\22]") then
          vim.cmd.normal({ "\27", bang = true })
        end
        task.run(key[3], item_at and item_at(last), math.min(first, last), math.max(first, last))
      end, { buffer = buf, nowait = true, desc = key[2] })
    end
  end
  vim.keymap.set("n", "g?", function()
    help(keys)
  end, { buffer = buf, desc = "List these keys" })
end

return M
