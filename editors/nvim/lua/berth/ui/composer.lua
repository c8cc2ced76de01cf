--- The buffer in which a prompt is written, under a chat or the form of a new session.
local buffer = require("berth.ui.buffer")
local keys = require("berth.ui.keys")
local window = require("berth.ui.window")

local M = {}

local HEIGHT = 6

---@param name string
---@param session_id string?
---@param send async fun()
---@param more berth.Key[]
---@return integer
function M.create(name, session_id, send, more)
  local buf = buffer.create(name, session_id)
  buffer.make_editable(buf)
  window.dress(buf, window.plain({ cursorline = false, statuscolumn = " " }))
  keys.map(
    buf,
    vim.list_extend({
      { { "<C-s>", "<C-CR>" }, "Send, also in Insert mode", send, modes = { "n", "i" } },
      { "<CR>", "Send", send },
      { "q", "Close; the text is kept", M.hide },
    }, more)
  )
  vim.bo[buf].filetype = "berthprompt"
  return buf
end

--- Shows a buffer at the side with a composer under it, and returns to the upper window.
---@param upper integer
---@param buf integer
function M.show(upper, buf)
  local above = window.show(upper, "side")
  local below = window.with_role("composer") or window.split(buf, "below", above, HEIGHT)
  vim.w[below].berth_role = "composer"
  vim.api.nvim_win_set_buf(below, buf)
  vim.api.nvim_set_current_win(above)
end

function M.hide()
  vim.cmd.stopinsert()
  window.close(window.with_role("composer"))
  window.close(window.with_role("side"))
end

--- Goes to a composer that is shown, ready to type.
---@param buf integer
function M.enter(buf)
  vim.api.nvim_set_current_win(vim.fn.bufwinid(buf))
  vim.api.nvim_win_set_cursor(0, { vim.api.nvim_buf_line_count(buf), 0 })
  vim.cmd.startinsert({ bang = true })
end

---@param buf integer
---@return string
function M.text(buf)
  return vim.trim(table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, false), "\n"))
end

---@param buf integer
---@param value string
function M.set(buf, value)
  vim.api.nvim_buf_set_lines(buf, 0, -1, false, vim.split(value, "\n", { plain = true }))
end

--- Lists attachments under the text.
---@param buf integer
---@param labels string[]
function M.list_attachments(buf, labels)
  vim.api.nvim_buf_clear_namespace(buf, buffer.namespace, 0, -1)
  if #labels > 0 then
    local last = vim.api.nvim_buf_line_count(buf) - 1
    local lines = { { { "+ " .. table.concat(labels, "  + "), "BerthName" } } }
    vim.api.nvim_buf_set_extmark(buf, buffer.namespace, last, 0, { virt_lines = lines })
  end
end

-- A composer goes with the window above it.
-- A window that opens or closes along the bottom of the screen trades its lines with the composer, 'winfixheight' or not.
vim.api.nvim_create_autocmd({ "WinNew", "WinClosed" }, {
  group = vim.api.nvim_create_augroup("berth.composer", {}),
  callback = vim.schedule_wrap(function()
    local win, above = window.with_role("composer"), window.with_role("side")
    local layout = vim.fn.winlayout()
    if win and not above then
      pcall(vim.api.nvim_win_hide, win)
    elseif win and above and not vim.deep_equal(layout, vim.w[win].berth_layout) then
      vim.w[win].berth_layout = layout
      vim.fn.win_move_statusline(above, vim.api.nvim_win_get_height(win) - HEIGHT)
    end
  end),
})

return M
