-- Reads a call, as wire.h lays it out, and runs its jobs in order. Redis runs all of this text anew
-- for each call, so a module is run only when something imports it.
--
-- A Redis that is out of memory refuses a script's first write or none, and only the last write is
-- caught here, so a call either completes or changes nothing.
local find_module = ...

local imported = {}
local function import(name)
  local module = imported[name]
  if not module then
    module = find_module(name)(import)
    imported[name] = module
  end
  return module
end

local unpack_struct, input = struct.unpack, ARGV[1]

local HEADER, CLAIM, QUICK_CHECKS = "<ddBII", "<BBIIId", 9
local LIMIT, LIMIT_SIZE = "<BBdddddddddddddddd", 130
local EPOCH_SIZE, EPOCH_RENEWAL_US = 72, 10e6

local time = redis.call("TIME")
local clock = time[1] * 1e6 + time[2]
local deadline, expected, doubts, record_count, limit_count, position = unpack_struct(HEADER, input)
if clock > deadline then
  return "late"
end

local record = import("record")

-- See epoch.lua.
local epoch, renewed, stored = 0, 0, record.fetch(record_count, expected >= 0 and KEYS[#KEYS])
if expected >= 0 then
  if stored and #stored == EPOCH_SIZE then
    epoch, renewed = unpack_struct("<dd", stored)
  end
  local is_sound = epoch >= 1 and epoch < 2 ^ 32
  if doubts == 1 or not is_sound then
    stored = import("epoch").verify(is_sound and stored or nil, clock, expected == epoch)
    epoch, renewed = unpack_struct("<dd", stored)
  end
end
local head = struct.pack("<dd", clock, epoch)
if expected > 0 and epoch ~= expected then
  return head
end

local limits_start = position
local function read_limit(place)
  return unpack_struct(LIMIT, input, limits_start + (place - 1) * LIMIT_SIZE)
end

local answers, run_claim = {head}, nil
position = position + limit_count * LIMIT_SIZE
while position and position <= #input do
  local op, _, size, index, limit, cost, rest = unpack_struct(CLAIM, input, position)
  if op == QUICK_CHECKS then
    import("quick_check")(index, index + size - 1, read_limit, limit, cost, clock, answers)
    position = rest
  else
    run_claim = run_claim or import("claims")(read_limit, limit_count, clock, epoch, stored)
    local gives_back
    answers[#answers + 1], position, gives_back = run_claim(position)
    renewed = gives_back and 0 or renewed
  end
end

record.flush(record_count)
if stored and clock - renewed > EPOCH_RENEWAL_US then
  redis.pcall("SET", KEYS[#KEYS], struct.pack("<dd", epoch, clock) .. string.sub(stored, 17),
    "EX", import("constants").EPOCH_LIFETIME)
end
return table.concat(answers)
