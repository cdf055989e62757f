-- Runs the jobs whose claims have a short cut, and answers each claim with its record as it was.
--
-- It goes on from the claim at `start`, which is `done` for so many keys if it is a run, until a job
-- has no short cut or an unusual record. It returns those two for that job, and its claim's parts.
local find_module, input, start, done, clock, are_distinct, values, lifetimes, answers = ...
local HAS_SHORT_CUT, NO_RECORD, JOB_SIZE_OFFSET = 16, "\246", 14 -- as in wire.h
local KEYS, call, pack, unpack_struct = KEYS, redis.call, struct.pack, struct.unpack

local answered, lifetime_of = #answers, nil
local job_start, job_size, held, held_count, all_fit -- of a job with several claims

while true do
  local size, first, last, now, charge, most, x, y, mark, next_parts, rest =
    unpack_struct("<IIIdddddHB", input, start + JOB_SIZE_OFFSET)
  local margin = 86400e6 -- as in record.lua
  if now < 0 then
    now, margin = clock, 1e5
  end
  if size > 1 then
    job_start, job_size, held, held_count, all_fit = start, size, held or {}, 0, true
  end

  for index = first + done, last do
    local value = values[index]
    local charged, lasts = find_module("quick_check")(value, mark, now, clock, margin, charge, most,
      x, y, pack, unpack_struct)
    if charged == nil then
      return size == 1 and start or job_start, index - first, HAS_SHORT_CUT
    elseif lasts and charged then
      lifetime_of = lifetime_of or find_module("lifetime")()
      lasts = lifetime_of(lasts)
    end

    if size == 1 then
      answered = answered + 1
      answers[answered] = value or NO_RECORD
      if charged and not are_distinct then
        values[index], lifetimes[index] = charged, lasts or lifetimes[index] or true
      elseif charged and lasts then
        call("SET", KEYS[index], charged, "EX", lasts)
      elseif charged then
        call("SET", KEYS[index], charged, "KEEPTTL")
      end
    else
      held[held_count + 1], held[held_count + 2], held[held_count + 3] = index, charged, lasts
      held_count, all_fit = held_count + 3, all_fit and charged
    end
  end

  if size == 0 and held_count == 3 * job_size then
    for place = 1, held_count, 3 do
      local index = held[place]
      answered = answered + 1
      answers[answered] = values[index] or NO_RECORD
      if all_fit then
        values[index], lifetimes[index] =
          held[place + 1], held[place + 2] or lifetimes[index] or true
      end
    end
  end
  start, done = rest - 1, 0
  if next_parts ~= HAS_SHORT_CUT then
    return start, 0, next_parts
  end
end
