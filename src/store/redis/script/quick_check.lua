-- The commonest jobs in one loop: checks of buckets and windows whose claims short_cut.c has found
-- to be plain. It only charges those that fit. The answer is the record as it was, from which
-- reader.c works out the rest far more cheaply than Lua can.
--
-- It goes on from the claim at `start` until one has no short cut, or a record is unusual in any
-- way. That job is left untouched. It returns the same three as main.lua keeps.
--
-- Setting an expiry is a large part of a write. So a bucket that is charged again before it has
-- drained gets the time of a whole refill to spare, and keeps that expiry while it is late enough.
local input, start, done, clock, values, lifetimes, answers = ...
local HAS_SHORT_CUT, NO_RECORD = 16, "\246" -- as in wire.h, and the next as in record.lua
local LAYOUT, SIZE, DATED, FIXED_WINDOW, EXACT = "<Hddddd", 42, 0x8000, 0x02F5, 2 ^ 53
local pack, unpack_struct = struct.pack, struct.unpack

local answered, lifetime_of = #answers, nil
local job_start, job_size, held, held_count, all_fit -- of a job with several claims

while true do
  -- A bucket's `x` and `y` are its count and the time of a refill; a window's, its start and length.
  local size, first, last, mark, now, charge, most, x, y, parts, rest =
    unpack_struct("<IIIHdddddB", input, start + 14)
  local margin = 86400e6
  if now < 0 then
    now, margin = clock, 1e5
  end
  if size > 1 then
    job_start, job_size, held, held_count, all_fit = start, size, held or {}, 0, true
  end

  for index = first + done, last do
    local value, charged, lasts = values[index], false, nil
    local found, at, a, b, c, d
    if not value then
      value, found, at, a, b, c, d = NO_RECORD, mark, 0, 0, 0, mark < FIXED_WINDOW and x or 0, 0
    elseif #value == SIZE then
      found, at, a, b, c, d = unpack_struct(LAYOUT, value)
    end

    if mark < FIXED_WINDOW then -- a bucket: its expiry, debt, rate and since
      if not ((found == mark + DATED and a >= 0 and a < EXACT or found == mark and a == 0)
        and c == x and at >= 0 and at <= now and b >= 0 and b < 2 ^ 52 and d >= 0 and d < EXACT)
      then
        return size == 1 and start or job_start, HAS_SHORT_CUT, index - first
      end
      local spare = y
      b = b - (now - at) * x
      if b <= 0 then
        b, d, spare = 0, now, 0
      end
      if b <= most then
        b = b + charge
        local needed = b / x + margin
        if clock + needed > a then
          a, lasts = clock + needed + spare, needed + spare
        end
        charged = pack(LAYOUT, mark + DATED, now, a, b, x, d)
      end
    elseif not (found == mark and at >= 0 and at <= now and a >= 0 and a <= 2e15
      and b >= 0 and b < EXACT and c >= 0 and c < EXACT and d == 0) then
      return size == 1 and start or job_start, HAS_SHORT_CUT, index - first
    elseif mark == FIXED_WINDOW then -- its use, end and since
      local ends, is_running = x + y, a > 0 and now < b
      if now < x or now >= ends or is_running and b ~= ends then
        return size == 1 and start or job_start, HAS_SHORT_CUT, index - first
      elseif not is_running then
        a, c = 0, now
      end
      if a <= most then
        charged = pack(LAYOUT, mark, now, a + charge, ends, c, 0)
        lasts = (not is_running or now ~= clock) and ends - now + margin
      end
    else -- a sliding window: its previous and current use, and since
      local past = now % y
      if at < now - past then
        a, b = at >= now - past - y and b or 0, 0
      end
      -- Rounding keeps the order of two products, unless it makes them equal.
      local still, room = a * (y - past), (most - b) * y
      if still == room and room >= EXACT then
        return size == 1 and start or job_start, HAS_SHORT_CUT, index - first
      elseif still <= room then
        charged = pack(LAYOUT, mark, now, a, b + charge, a + b == 0 and now or c, 0)
        lasts = 2 * y - past + margin
      end
    end

    if lasts then
      lifetime_of = lifetime_of or find_module("lifetime")()
      lasts = lifetime_of(lasts)
    end
    if size == 1 then
      answered = answered + 1
      answers[answered] = value
      if charged then
        values[index], lifetimes[index] = charged, lasts or lifetimes[index] or true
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
  if parts ~= HAS_SHORT_CUT then
    return start, parts, 0
  end
end
