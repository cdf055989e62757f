-- Reads a call, as wire.h lays it out, and runs its jobs in order. Redis runs all of this text anew
-- for each call, and on a Cluster a call is often one check, which each function or table makes
-- 1% dearer. So what every call needs is spelled out here, and `find_module` makes the rest only
-- when it is needed.
--
-- Strings are read at the start of a call and written at its end, so a busy key costs one SET. A
-- Redis that is out of memory refuses a script's first write or none, and only the last write is
-- caught, so a call either completes or changes nothing.
local HAS_SHORT_CUT, END, MOST_KEYS = 16, 255, 4000 -- Lua's stack holds 8,000
local EPOCH_SIZE, EPOCH_RENEWAL_US = 72, 10e6
local KEYS, input, call, struct = KEYS, ARGV[1], redis.call, struct

local time = call("TIME")
local clock = time[1] * 1e6 + time[2]
local deadline, expected, doubts, record_count, parts, start = struct.unpack("<ddBIB", input, 5)
if clock > deadline then
  return "late"
end

-- Both are by the place in KEYS. A value is false for a key that is not there. One that has changed
-- has a lifetime, or true to keep its expiry.
local values = #KEYS <= MOST_KEYS and call("MGET", unpack(KEYS)) or find_module("fetch")(MOST_KEYS)
local lifetimes = {nil}
for index = 1, record_count do
  if not values[index] then
    find_module("other_types")(values, index, record_count, MOST_KEYS)
    break
  end
end

-- See epoch.lua.
local epoch, renewed, stored = 0, 0, false
if expected >= 0 then
  stored = values[#KEYS]
  if stored and #stored == EPOCH_SIZE then
    epoch, renewed = struct.unpack("<dd", stored)
  end
  local is_sound = epoch >= 1 and epoch < 2 ^ 32
  if doubts == 1 or not is_sound then
    stored = find_module("epoch")().verify(is_sound and stored or nil, clock, expected == epoch)
    epoch, renewed = struct.unpack("<dd", stored)
  end
end
local answers = {struct.pack("<dd", clock, epoch), nil} -- with room for one
if expected > 0 and epoch ~= expected then
  return answers[1]
end

-- The next claim is at `start`, has these `parts`, and is `done` for so many keys if it is a run.
local done, run_job = 0, nil
start = start - 1
while parts ~= END do
  if parts == HAS_SHORT_CUT then
    start, parts, done =
      find_module("quick_check")(input, start, done, clock, values, lifetimes, answers)
    if parts == END then
      break
    end
  end
  run_job = run_job or find_module("general")(clock, epoch, stored, values, lifetimes, answers)
  local gives_back
  start, done, gives_back = run_job(start, done)
  parts, renewed = start and string.byte(input, start) or END, gives_back and 0 or renewed
end

for index = 1, record_count do
  local lifetime = lifetimes[index]
  if lifetime == true then
    call("SET", KEYS[index], values[index], "KEEPTTL")
  elseif lifetime then
    call("SET", KEYS[index], values[index], "EX", lifetime)
  end
end
if stored and clock - renewed > EPOCH_RENEWAL_US then
  find_module("epoch")().renew(stored, clock)
end
return table.concat(answers)
