--- Colours one stretch of Markdown by itself, so that an open fence cannot swallow the rest of the chat.
--- Nothing is fetched or followed, and a link's address stays visible.
local M = {}

local LONGEST = 32768

local has_parser = #vim.api.nvim_get_runtime_file("parser/markdown.*", false) > 0

---@param rows berth.Row[]
---@param source string
---@param skipped integer The lines of `source` that come before the first row.
local function add_marks(rows, source, skipped)
  local parser = vim.treesitter.get_string_parser(source, "markdown")
  parser:parse(true)
  parser:for_each_tree(function(tree, language_tree)
    local language = language_tree:lang()
    local query = vim.treesitter.query.get(language, "highlights")
    if not query then
      return
    end
    for id, node in query:iter_captures(tree:root(), source) do
      local name = query.captures[id]
      local first, from, last, to = node:range()
      local delimiter = node:type() == "emphasis_delimiter" or node:type() == "code_span_delimiter"
      for line = first, (name:match("^_") or name:match("spell$")) and -1 or last do
        local row = rows[line + 1 - skipped]
        if row and (line < last or to > 0) then
          row.marks = row.marks or {}
          table.insert(row.marks, {
            line == first and from or 0,
            {
              end_col = line == last and to or #row[1],
              hl_group = ("@%s.%s"):format(name, language),
              conceal = delimiter and "" or nil,
              priority = language:match("^markdown") and 100 or 101,
            },
          })
        end
      end
    end
  end)
end

local SPANS = { ["`[^`]+`"] = { "@markup.raw", 1 }, ["%*%*[^*]+%*%*"] = { "@markup.strong", 2 } }

--- For a Neovim that was built without its parsers: headings, code and bold text.
---@param rows berth.Row[]
---@param fenced boolean
local function add_basic_marks(rows, fenced)
  for _, row in ipairs(rows) do
    local line, marks = tostring(row[1]), {}
    local is_fence = line:match("^%s*```") ~= nil
    local whole = is_fence and "BerthMuted" or fenced and "@markup.raw" or line:match("^#+ ") and "@markup.heading"
    marks[1] = whole and { 0, { end_col = #line, hl_group = whole } } or nil
    for pattern, span in pairs(whole and {} or SPANS) do
      for from, to in line:gmatch("()" .. pattern .. "()") do
        vim.list_extend(marks, {
          { from - 1, { end_col = to - 1, hl_group = span[1] } },
          { from - 1, { end_col = from - 1 + span[2], conceal = "" } },
          { to - 1 - span[2], { end_col = to - 1, conceal = "" } },
        })
      end
    end
    row.marks, fenced = marks, fenced ~= is_fence
  end
end

---@param lines string[]
---@param fence? string The fence that is open at the first line.
---@return berth.Row[]
function M.rows(lines, fence)
  local rows = {}
  for i, line in ipairs(lines) do
    rows[i] = { line }
  end
  local source = (fence and fence .. "\n" or "") .. table.concat(lines, "\n") .. "\n"
  if #source <= LONGEST and not (has_parser and pcall(add_marks, rows, source, fence and 1 or 0)) then
    add_basic_marks(rows, fence ~= nil)
  end
  return rows
end

return M
