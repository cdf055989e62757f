-- Starts the modules that can run any job. Each gets `import`, which runs a module only once, and
-- "call" is what jobs.lua has.
local find_module, clock, epoch, stored, values, lifetimes, answers = ...

local imported = {call = {clock = clock, epoch = epoch, stored = stored, values = values,
  lifetimes = lifetimes, answers = answers}}

local function import(name)
  local module = imported[name]
  if not module then
    module = find_module(name)(import)
    imported[name] = module
  end
  return module
end

return import("claims")
