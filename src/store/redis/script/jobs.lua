-- Makes sure of the epoch, and runs a call's jobs in order. Changed strings are written at the end,
-- so a busy key costs one SET. Returns the reply, and its last three arguments as they now are.
local find_module, clock, values, epoch, renewed, stored = ...
local HAS_SHORT_CUT, END = 16, 255 -- as in wire.h
local KEYS, input, call = KEYS, ARGV[1], redis.call

local expected, _, doubts, record_count, _, parts, rest = struct.unpack("<dBBIIB", input, 9)
local is_sound = epoch >= 1 and epoch < 2 ^ 32
if expected >= 0 and (doubts == 1 or not is_sound) then
  stored = find_module("epoch")().verify(is_sound and stored or nil, clock, expected == epoch)
  epoch, renewed = struct.unpack("<dd", stored)
end
local answers = {struct.pack("<dd", epoch, clock), nil, nil} -- with room for a few
if expected > 0 and epoch ~= expected then
  return answers[1]
end

for index = 1, record_count do
  if not values[index] then
    find_module("other_types")(values, index, record_count)
    break
  end
end

local lifetimes = {} -- of the values that have changed; true keeps the expiry

-- The next claim is at `start` and has these `parts`. If it starts a run, so many jobs are `done`.
local start, done, run_job = rest - 1, 0, nil
while parts ~= END do
  if parts == HAS_SHORT_CUT then
    start, done, parts = find_module("quick_jobs")(find_module, input, start, done, clock,
      values, lifetimes, answers)
  end
  if parts ~= END then
    run_job = run_job
      or find_module("general")(find_module, clock, epoch, stored, values, lifetimes, answers)
    local gives_back
    start, done, gives_back = run_job(start, done)
    parts, renewed = start and string.byte(input, start) or END, gives_back and 0 or renewed
  end
end

for index = 1, next(lifetimes) and record_count or 0 do
  local lifetime = lifetimes[index]
  if lifetime == true then
    call("SET", KEYS[index], values[index], "KEEPTTL")
  elseif lifetime then
    call("SET", KEYS[index], values[index], "EX", lifetime)
  end
end
return table.concat(answers), epoch, renewed, stored
