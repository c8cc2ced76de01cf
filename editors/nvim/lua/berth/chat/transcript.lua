--- Folds a run of events into blocks: a prompt, a stretch of text, a tool call in its latest state.

---@class berth.Block
---@field event berth.Event Its first event, into which later ones are merged.
---@field key? string What later events of the same thing share.
---@field fence? string The code fence that was open where this stretch of text began.
---@field carried? integer How many bytes at its start came with events of the block before.
---@field open? boolean Whether it is unfolded.
---@field coloured? boolean Whether its Markdown is parsed.
---@field rows? berth.Row[] As last drawn.
---@field stale? boolean

---@class berth.Transcript
---@field blocks berth.Block[]
---@field usage berth.Usage
---@field abandoned table<string, boolean> By turn, as the latest rewind that names it says.
---@field private keyed table<string, berth.Block>
local Transcript = {}
Transcript.__index = Transcript

--- A stretch of text is drawn again whenever it grows, so a long one is continued in a new block.
local LONGEST_TEXT = 8192

---@return berth.Transcript
function Transcript.new()
  return setmetatable({ blocks = {}, keyed = {}, usage = {}, abandoned = {} }, Transcript)
end

---@param event berth.Event
---@return string?
local function key_of(event)
  if event.kind == "tool" and event.tool then
    return ("tool %s %s"):format(event.turnId, event.tool.id)
  elseif event.kind == "qa" and event.qa then
    return "qa " .. event.qa.id
  elseif event.kind == "plan" then
    return ("plan %s"):format(event.turnId)
  end
end

---@param a berth.Event
---@param b berth.Event
---@return boolean
local function continues(a, b)
  return (a.kind == "text" or a.kind == "thought") and a.kind == b.kind and a.turnId == b.turnId
end

---@param block berth.Block
---@return string?
local function open_fence(block)
  local fence = block.fence
  for line in block.event.text:gmatch("[^\n]+") do
    if line:match("^%s*```") then
      fence = not fence and line or nil
    end
  end
  return fence
end

---@param previous berth.Block
---@param event berth.Event
---@return berth.Block
local function continuation(previous, event)
  local whole = previous.event.text or ""
  -- Empty lines move too, since none is drawn at the end of a block.
  local unfinished = whole:sub(-LONGEST_TEXT):reverse():match("^([^\n]*\n-)\n[^\n]") or ""
  previous.event.text = whole:sub(1, #whole - #unfinished)
  event.text = unfinished:reverse() .. event.text
  return { event = event, fence = open_fence(previous), carried = #unfinished }
end

---@private
---@param rewind berth.Rewind
function Transcript:abandon(rewind)
  local named = {}
  for abandoned, turns in pairs({ [true] = rewind.abandoned, [false] = rewind.restored }) do
    for _, turn in ipairs(turns) do
      self.abandoned[turn], named[turn] = abandoned, true
    end
  end
  for _, block in ipairs(self.blocks) do
    block.stale = block.stale or named[Transcript.turn_of(block)]
  end
end

---@param block berth.Block
---@return string?
function Transcript.turn_of(block)
  return block.event.changes and block.event.changes.turnId or block.event.turnId
end

---@param event berth.Event
function Transcript:add(event)
  local key, last = key_of(event), self.blocks[#self.blocks]
  local known = self.keyed[key]
  event.text = event.text or ""
  if event.rewind then
    self:abandon(event.rewind)
  end
  if event.kind == "usage" then
    self.usage = vim.tbl_extend("force", self.usage, event.usage or {})
  elseif known then
    known.event.plan, known.event.qa = event.plan, event.qa
    known.event.tool = event.tool and vim.tbl_extend("force", known.event.tool, event.tool)
    known.stale = true
  elseif last and continues(last.event, event) then
    last.stale = true
    if #last.event.text < LONGEST_TEXT then
      last.event.text = last.event.text .. event.text
    else
      table.insert(self.blocks, continuation(last, event))
    end
  else
    table.insert(self.blocks, { event = event, key = key })
    if key then
      self.keyed[key] = self.blocks[#self.blocks]
    end
  end
end

--- Puts the events that came just before in front.
---@param events berth.Event[]
function Transcript:prepend(events)
  local older, blocks = Transcript.new(), {}
  for _, event in ipairs(events) do
    older:add(event)
  end
  for _, block in ipairs(older.blocks) do
    local newer = self.keyed[block.key]
    if not newer then
      blocks[#blocks + 1] = block
      if block.key then
        self.keyed[block.key] = block
      end
    elseif block.event.tool then
      newer.event.tool, newer.stale = vim.tbl_extend("keep", newer.event.tool, block.event.tool), true
    end
  end
  local last, first = blocks[#blocks], self.blocks[1]
  if last and first and continues(last.event, first.event) then
    first.event.text = first.event.text:sub((first.carried or 0) + 1)
    if #first.event.text < LONGEST_TEXT then
      first.event.text, first.event.seq = last.event.text .. first.event.text, last.event.seq
      first.fence, first.carried, blocks[#blocks] = last.fence, last.carried, nil
    else
      local joined = continuation(last, first.event)
      first.fence, first.carried = joined.fence, joined.carried
    end
    first.stale = true
  end
  self.blocks = vim.list_extend(blocks, self.blocks)
  self.abandoned = vim.tbl_extend("keep", self.abandoned, older.abandoned)
  self.usage = vim.tbl_extend("keep", self.usage, older.usage)
end

--- Forgets the first blocks.
---@param count integer
function Transcript:drop(count)
  for i = 1, count do
    self.keyed[self.blocks[i].key or ""] = nil
  end
  self.blocks = vim.list_slice(self.blocks, count + 1)
end

return Transcript
