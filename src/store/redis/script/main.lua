-- Reads a call, as wire.h lays it out, and runs its jobs in order. Redis runs all of this text anew
-- for each call, and on a Cluster most calls are one check, which each function or table would make
-- 1% dearer. So that check comes first, and a module is found only when it is needed.
--
-- A Redis that is out of memory refuses a script's first write or none, and only the last write is
-- caught here, so a call either completes or changes nothing.
local KEYS, input, call, struct = KEYS, ARGV[1], redis.call, struct
local pack, unpack_struct = struct.pack, struct.unpack

local time = call("TIME")
local clock = time[1] * 1e6 + time[2]
local deadline, expected, is_lone = unpack_struct("<ddB", input)
if clock > deadline then
  return "late"
end

-- By the place in KEYS, and false for a key that is not there.
local values = is_lone == 1 and call("MGET", KEYS[1], KEYS[2]) or find_module("fetch")()

-- See epoch.lua.
local epoch, renewed, stored = 0, 0, expected >= 0 and values[#KEYS]
if stored and #stored == 72 then
  epoch, renewed = unpack_struct("<dd", stored)
end

local reply
if is_lone == 1 and epoch == expected then
  local charge, most, x, y, mark = unpack_struct("<ddddH", input, 65) -- of its rn_wire_short_cut
  local value, now, margin = values[1], clock, 1e5 -- as in record.lua
  local charged, lasts = find_module("quick_check")(value, mark, now, clock, margin, charge, most,
    x, y, pack, unpack_struct)
  if not charged then
    reply = charged == false and value and pack("<ddc0", epoch, clock, value)
  elseif not lasts then
    reply = call("SET", KEYS[1], charged, "KEEPTTL") and charged
  else -- NX finds out a key of another type, which MGET reads as missing
    local lifetime = find_module("lifetime")()(lasts)
    reply = call("SET", KEYS[1], charged, "EX", lifetime, value and "XX" or "NX") and charged
  end
end
if not reply then
  reply, epoch, renewed, stored =
    find_module("jobs")(find_module, clock, values, epoch, renewed, stored)
end

if stored and clock - renewed > 10e6 then
  redis.pcall("SET", KEYS[#KEYS], pack("<dd", epoch, clock) .. string.sub(stored, 17),
    "EX", "70000000") -- as in epoch.lua
end
return reply
