-- Usage: nvim --clean -l run.lua [NAME...]
-- Each *_test.lua is a list of steps that build on one another, so a file stops at its first failure.
local here = vim.fs.dirname(vim.fn.fnamemodify(arg[0], ":p"))
package.path = here .. "/?.lua;" .. package.path
local World = require("support.world")

local function wanted(name)
  return #arg == 0 or vim.iter(ipairs(arg)):any(function(_, start)
    return vim.startswith(name, start)
  end)
end

local function say(format, ...)
  io.stdout:write(format:format(...), "\n")
  io.stdout:flush()
end

local passed, failed = 0, 0
for _, path in ipairs(vim.fn.glob(here .. "/*_test.lua", true, true)) do
  local name = vim.fs.basename(path)
  if wanted(name) then
    local world = World.new(vim.fs.dirname(here))
    local ok, failure = xpcall(function()
      assert(loadfile(path))(world, function(title, step)
        local began = vim.uv.hrtime()
        step()
        world:check_editors()
        passed = passed + 1
        say("ok    %s: %s (%.1fs)", name, title, (vim.uv.hrtime() - began) / 1e9)
      end)
    end, debug.traceback)
    if not ok then
      failed = failed + 1
      say("FAIL  %s: %s\n%s", name, failure, world:screens())
    end
    world:close()
  end
end
say("Neovim %s: %d passed, %d failed", tostring(vim.version()), passed, failed)
vim.cmd.cquit({ count = (failed > 0 or passed == 0) and 1 or 0 })
