-- Runs the jobs whose claims have a short cut, and answers each claim with its record as it was.
--
-- It goes on from the run at `start`, of which so many jobs are `done`, until a job has no short
-- cut or an unusual record. It returns the same two for that job, and the parts of its first claim.
local find_module, input, start, done, clock, values, lifetimes, answers = ...
local HAS_SHORT_CUT, NO_RECORD = 16, "\246" -- as in wire.h
local MARGIN_US, VIRTUAL_MARGIN_US = 1e5, 86400e6 -- as in record.lua
local pack, unpack_struct = struct.pack, struct.unpack

-- From a claim's `job_size` to the `parts` of the claim after it.
local LAYOUT, OFFSET, CLAIM_SIZE = "<IIIIdddddHB", 14, 72

local answered, lifetime_of, parts = #answers, nil, HAS_SHORT_CUT
while parts == HAS_SHORT_CUT do
  local size, index, job_count, step, now, charge, most, x, y, mark
  size, index, job_count, step, now, charge, most, x, y, mark, parts =
    unpack_struct(LAYOUT, input, start + OFFSET)
  local margin = now < 0 and MARGIN_US or VIRTUAL_MARGIN_US
  now = now < 0 and clock or now

  if size == 1 then
    index = index + done * step
    for job = done, job_count - 1 do
      local value = values[index]
      local charged, lasts = find_module("quick_check")(value, mark, now, clock, margin, charge,
        most, x, y, pack, unpack_struct)
      if charged then
        if lasts then
          lifetime_of = lifetime_of or find_module("lifetime")()
          values[index], lifetimes[index] = charged, lifetime_of(lasts)
        else
          values[index], lifetimes[index] = charged, lifetimes[index] or true
        end
      elseif charged == nil then
        return start, job, HAS_SHORT_CUT
      end
      answered, index = answered + 1, index + step
      answers[answered] = value or NO_RECORD
    end
  else
    -- A claim's list is as LAYOUT reads it. Its last two places take what its check yields.
    local claims = {}
    for place = 1, size do
      claims[place] = {unpack_struct(LAYOUT, input, start + OFFSET + (place - 1) * CLAIM_SIZE)}
    end
    parts = claims[size][11]
    for job = done, job_count - 1 do
      local all_fit = true
      for place = 1, size do
        local claim = claims[place]
        local value = values[claim[2] + job * claim[4]]
        charge, most, x, y, mark = claim[6], claim[7], claim[8], claim[9], claim[10]
        local charged, lasts = find_module("quick_check")(value, mark, now, clock, margin, charge,
          most, x, y, pack, unpack_struct)
        if charged == nil then
          return start, job, HAS_SHORT_CUT
        end
        all_fit, claim[11], claim[12] = all_fit and charged, charged, lasts
      end
      for place = 1, size do
        local claim = claims[place]
        answered, index = answered + 1, claim[2] + job * claim[4]
        answers[answered] = values[index] or NO_RECORD
        if all_fit and claim[12] then
          lifetime_of = lifetime_of or find_module("lifetime")()
          values[index], lifetimes[index] = claim[11], lifetime_of(claim[12])
        elseif all_fit then
          values[index], lifetimes[index] = claim[11], lifetimes[index] or true
        end
      end
    end
  end
  start, done = start + size * CLAIM_SIZE, 0
end
return start, 0, parts
