-- The desktop, media and Auto QA. The tests' Neovim notes what vim.ui.open is given, and starts no viewer.
local w, step = ...
local check = require("support.check")
local equal, script = check.equal, w.script

w:repo("app", { ["log.txt"] = "" })
w:add_scripted_agent()
w:call(
  "session/create",
  { sessionId = "qa", title = "QA", agent = "scripted", repositories = { { folder = w.root .. "/app" } } }
)
local e = w:editor("app")
e:command("Berth chat"):choose("QA"):inside("qa/chat")

local function opened()
  e:until_lua("vim.g.opened")
  return e:lua("local target = vim.g.opened; vim.g.opened = nil; return target")
end

step("the desktop opens in a browser", function()
  e:command("Berth desktop")
  check.contains(w:run({ "curl", "-sSf", "--noproxy", "*", opened() }), "<title>Berth desktop")
  e:no_longer_sees("(:Berth abort)")
end)

step("a screenshot opens in the system's viewer, and is saved on request", function()
  e:turn(script("Look", { server = "desktop", tool = "screenshot", input = { caption = "Empty" } }))
  e:to("▣ /workspace/recordings/"):keys("<CR>")
  local picture = w:read(opened())
  equal(picture:sub(1, 4), "\137PNG")
  local path = e:get("vim.fn.getline('.')"):match("/%S+")
  w:write("shot.png", "mine")
  e:command("Berth save " .. path):reply("Save to", "../shot.png"):choose("Overwrite it"):hears("saved ")
  equal(w:read("shot.png"), picture)
end)

step("a verification shows live, and its verdict reaches the review", function()
  local function attempt(passed)
    return {
      tool = "qa_case_end",
      input = { case = 1, passed = passed, observed = "It said hello", evidence = { "app/log.txt" } },
    }
  end
  local start = { tool = "qa_case_start", input = { case = 1 } }
  local verification = {
    { tool = "qa_plan", input = { cases = { { title = "Greets", steps = { "Run it" }, expected = "It works" } } } },
    start,
    { sh = "until [ -e /tmp/go ]; do sleep 0.05; done" },
    attempt(false),
    start,
    attempt(true),
    { tool = "qa_finish", input = { summary = "One case." } },
  }
  e:turn(script("Edit", { sh = "echo line >> app/log.txt" }, { later = verification }))
  e:command("Berth verify"):sees("◐ Greets")
  w:run({ "docker", "exec", w:container("qa"), "touch", "/tmp/go" })
  e:sees("✓ Auto QA passed", "· docker-linux · idle"):to("✓ Greets  2 attempts"):keys("<Tab>")
  e:sees("Expected: It works", "✗ Attempt 1", "│ It said hello")
    :to("  /workspace/app/log.txt")
    :keys("<CR>")
    :inside("box/workspace/app/log.txt")
  e:command("Berth pull"):inside("/review"):sees("\n ✓ Auto QA passed")
end)
