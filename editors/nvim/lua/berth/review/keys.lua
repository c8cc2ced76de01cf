--- The keys of a review's list and of its panes.
local ask = require("berth.ui.ask")
local commands = require("berth.commands")
local task = require("berth.task")

local M = {}

local VERBS = {
  { key = "a", verb = "take", about = "Take %s; where it can be merged, keep both sides' edits" },
  { key = "s", verb = "skip", about = "Skip %s; it stays on offer" },
  { key = "K", verb = "keep", about = "Keep the present lines in place of %s, for good" },
  { key = "X", verb = "discard", about = "Discard %s in the box", pull_only = true },
}

---@param review berth.Review
---@return table[]
local function verbs(review)
  return vim.tbl_filter(function(each)
    return not (each.pull_only and review.plan.direction == "toBox")
  end, VERBS)
end

---@async
---@param review berth.Review
---@param change berth.Change
---@param lines? berth.LineRange
local function comment(review, change, lines)
  if review.plan.direction == "toBox" then
    task.fail("comments are for the agent's changes: use :Berth pull")
  end
  local comments = review.choices.comments
  local index = vim.iter(ipairs(comments)):find(function(_, each)
    return each.changeId == change.id and vim.deep_equal(each.lines, lines)
  end)
  local typed = vim.trim(ask.input("Comment for the agent", index and comments[index].text))
  if index then
    table.remove(comments, index)
  end
  comments[#comments + 1] = typed ~= "" and { changeId = change.id, lines = lines, text = typed } or nil
  review:draw()
end

---@param review berth.Review
---@param current fun(item: any): berth.Change
---@return berth.Key[]
local function shared(review, current)
  local function method(name, ...)
    local arguments = { ... }
    return function()
      review[name](review, unpack(arguments))
    end
  end
  return {
    {
      "E",
      "Edit the file's result by hand; :w accepts it",
      function(item)
        review:open(current(item), "result")
      end,
    },
    { "]f", "Show the next file", method("step", 1) },
    { "[f", "Show the previous file", method("step", -1) },
    {
      "P",
      "Carry out the decisions, after a confirmation",
      function()
        require("berth.review.apply").confirm(review)
      end,
    },
    { "S", "Send the comments to the agent now", method("send_comments") },
    { "Q", "Put every hunk in the quickfix list", method("quickfix") },
  }
end

---@param review berth.Review
---@return berth.Key[]
function M.for_list(review)
  ---@return berth.Change
  local function current(item)
    return item and item.change or task.fail("put the cursor on a file.")
  end
  ---@param verb berth.Verb
  ---@param fits fun(change: berth.Change): boolean?
  local function decide(verb, fits)
    for _, change in ipairs(review.plan.changes) do
      if fits(change) then
        review.choices:set(change, verb)
      end
    end
    review:draw()
  end
  local function invoke(name)
    return function(item)
      commands.invoke(name, review:session(), name == "branch" and item and item.repository or nil)
    end
  end
  local keys = {
    {
      "<CR>",
      "Go to the file's diff",
      function(item)
        review:open(current(item), review.plan.direction == "toBox" and "host" or "box")
      end,
    },
  }
  for _, each in ipairs(verbs(review)) do
    keys[#keys + 1] = {
      each.key,
      each.about:format("this file"),
      function(_, first, last)
        local rows = {}
        for line = first, last do
          local item = review.view:item(line) or {}
          rows[item.change or first == last and item.repository or ""] = true
        end
        decide(each.verb, function(change)
          -- A repository's row stands for its files, but never overwrites.
          local overwrites = each.verb == "take" and change.conflict and not change.mergeable
          return rows[change] or rows[change.repository] and not overwrites
        end)
      end,
      modes = { "n", "x" },
    }
  end
  vim.list_extend(keys, {
    {
      "M",
      "Merge every mergeable file",
      function()
        decide("take", function(change)
          return change.mergeable
        end)
      end,
    },
    {
      "O",
      "Overwrite in every conflict that is still undecided",
      function()
        decide("take", function(change)
          local decision = review.choices:of(change)
          return change.conflict and not change.mergeable and decision.verb == "skip" and not decision.hunks
        end)
      end,
    },
    {
      "c",
      "Comment on the file",
      function(item)
        comment(review, current(item))
      end,
    },
    { "B", "Pull the commits to a new branch instead", invoke("branch") },
    { "u", "Undo a pull", invoke("undo") },
    {
      "R",
      "Compare again",
      function()
        review:confirm_loss()
        review:load()
      end,
    },
  })
  return vim.list_extend(keys, shared(review, current))
end

---@param panes berth.Panes
---@param side berth.Side
---@return berth.Key[]
function M.for_pane(panes, side)
  local review, change, keys = panes.review, panes.change, {}
  for _, each in ipairs(verbs(review)) do
    keys[#keys + 1] = {
      each.key,
      each.about:format("this hunk"),
      function(_, line)
        if review.choices:of(change).resolved then
          ask.confirm("Drop the result that you edited by hand?", "Drop it")
          review.choices:set(change, "skip")
        end
        review.choices:set_hunk(change, panes.diff.hunks, panes:hunk_at(side, line), each.verb)
        review:draw()
      end,
    }
  end
  vim.list_extend(keys, {
    {
      "o",
      "Take only this hunk of the file",
      function(_, line)
        local index = panes:hunk_at(side, line)
        review.choices:set(change, "skip")
        review.choices:set_hunk(change, panes.diff.hunks, index, "take")
        review:draw()
      end,
    },
    {
      "c",
      "Comment on these lines of the box's version",
      function(_, first, last)
        if side ~= (change.action == "delete" and (change.conflict and "base" or "host") or "box") then
          task.fail("comment on the box's version, or on the old lines of a deleted file.")
        end
        comment(review, change, { start = first - 1, ["end"] = last })
      end,
      modes = { "n", "x" },
    },
    {
      "q",
      "Go back to the list",
      function()
        review:reveal()
      end,
    },
  })
  return vim.list_extend(
    keys,
    shared(review, function()
      return change
    end)
  )
end

return M
