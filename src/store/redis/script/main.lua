-- Reads a call, as wire.h lays it out, and runs its jobs in order. Redis runs all of this text anew
-- for each call, and on a Cluster most calls are one check, which each function or table would make
-- 1% dearer. So that check comes first, and a module is found only when it is needed.
--
-- Strings are read at the start of a call and written at its end, so a busy key costs one SET. A
-- Redis that is out of memory refuses a script's first write or none, and only the last write is
-- caught, so a call either completes or changes nothing.
local KEYS, input, call, struct = KEYS, ARGV[1], redis.call, struct
local pack, unpack_struct = struct.pack, struct.unpack

local time = call("TIME")
local clock = time[1] * 1e6 + time[2]
local deadline, expected, shape = unpack_struct("<ddB", input)
if clock > deadline then
  return "late"
end

local MOST_KEYS = 4000 -- in a command, as Lua's stack holds 8,000
local values = #KEYS <= MOST_KEYS and call("MGET", unpack(KEYS)) or find_module("fetch")(MOST_KEYS)

-- See epoch.lua.
local EPOCH_SIZE, EPOCH_RENEWAL_US = 72, 10e6
local epoch, renewed, stored = 0, 0, expected >= 0 and values[#KEYS]
if stored and #stored == EPOCH_SIZE then
  epoch, renewed = unpack_struct("<dd", stored)
end

local LONE_CHECK, CHARGE_START = 2, 61
if shape == LONE_CHECK and epoch == expected and clock - renewed <= EPOCH_RENEWAL_US then
  local charge, most, x, y, mark = unpack_struct("<ddddH", input, CHARGE_START)
  local value, now, margin = values[1], clock, 1e5 -- as in record.lua
  local charged, lasts = find_module("quick_check")(value, mark, now, clock, margin, charge, most,
    x, y, pack, unpack_struct)
  if charged and not lasts then
    call("SET", KEYS[1], charged, "KEEPTTL")
    return charged
  elseif charged then -- NX finds out a key of another type, which MGET reads as missing
    local lifetime = find_module("lifetime")()(lasts)
    if call("SET", KEYS[1], charged, "EX", lifetime, value and "XX" or "NX") then
      return charged
    end
  elseif charged == false and value then
    return pack("<ddc0", epoch, clock, value)
  end
end

local DISTINCT_KEYS, HAS_SHORT_CUT, END = 1, 16, 255
local doubts, record_count, _, parts, start = unpack_struct("<BIIB", input, 18) -- after `shape`
local is_sound = epoch >= 1 and epoch < 2 ^ 32
if expected >= 0 and (doubts == 1 or not is_sound) then
  stored = find_module("epoch")().verify(is_sound and stored or nil, clock, expected == epoch)
  epoch, renewed = unpack_struct("<dd", stored)
end
local answers = {pack("<dd", epoch, clock)}
if expected > 0 and epoch ~= expected then
  return answers[1]
end

-- Both are by the place in KEYS. A value is false for a key that is not there. One that has changed
-- has a lifetime, or true to keep its expiry.
local lifetimes = {}
for index = 1, record_count do
  if not values[index] then
    find_module("other_types")(values, index, record_count, MOST_KEYS)
    break
  end
end

-- The next claim is at `start`, has these `parts`, and is `done` for so many keys if it is a run.
local done, run_job = 0, nil
start = start - 1
while parts ~= END do
  if parts == HAS_SHORT_CUT then
    start, done, parts = find_module("quick_jobs")(find_module, input, start, done, clock,
      shape >= DISTINCT_KEYS, values, lifetimes, answers)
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
if stored and clock - renewed > EPOCH_RENEWAL_US then
  find_module("epoch")().renew(stored, clock)
end
return table.concat(answers)
