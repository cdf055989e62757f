-- The commonest jobs in one loop: lone checks of buckets, which writer.c has found to need no
-- block, delay or wide number. It only charges those that fit. The answer is the record as it was,
-- from which reader.c works out the rest far more cheaply than Lua can.
--
-- Setting an expiry is a large part of a write. So a bucket that is charged again before it has
-- drained gets the time of a whole refill to spare, and keeps that expiry while it is late enough.
local import = ...
local record, lifetime_of = import("record"), import("lifetime")
local EXACT, WORD = 2 ^ 53, 2 ^ 52
local LAYOUT, SIZE, SAME_EXPIRY = record.PLAIN, record.PLAIN_SIZE, record.SAME_EXPIRY
local pack, unpack_struct = struct.pack, struct.unpack

-- Checks the keys from `first` to `last`, and appends to `answers`. A record that is unusual in any
-- way goes to the general transaction.
return function(first, last, read_limit, place, cost, clock, answers)
  local values, lifetimes = record.values, record.lifetimes
  local algorithm, _, time, count, burst, period, _, _, _, _, span = read_limit(place)
  local mark, now, margin = record.terms_of(algorithm, time, clock)
  local dated_mark, refill_time = mark + record.DATED, span / count
  local charge, fits = cost * period, (burst - cost) * period
  local offset = #answers + 1 - first

  for index = first, last do
    local value = values[index] or pack(LAYOUT, mark, 0, 0, 0, count, 0)
    local found, at, expiry, debt, rate, since
    if #value == SIZE then
      found, at, expiry, debt, rate, since = unpack_struct(LAYOUT, value)
    end

    if (found == dated_mark and expiry >= 0 and expiry < EXACT or found == mark and expiry == 0)
      and rate == count and at >= 0 and at <= now
      and debt >= 0 and debt < WORD and since >= 0 and since < EXACT then
      local spare = refill_time
      debt = debt - (now - at) * rate
      if debt <= 0 then
        debt, since, spare = 0, now, 0
      end
      if debt <= fits then
        debt = debt + charge
        local needed = debt / rate + margin
        if clock + needed > expiry then
          expiry, lifetimes[index] = clock + needed + spare, lifetime_of(needed + spare)
        elseif not lifetimes[index] then
          lifetimes[index] = SAME_EXPIRY
        end
        values[index] = pack(LAYOUT, dated_mark, now, expiry, debt, rate, since)
      end
    else
      local constants, limit = import("constants"), import("limit")(clock, read_limit(place))
      value = import("transaction")(constants.CHECK, index, limit, cost, constants.NO_DETAILS)
    end
    answers[index + offset] = value
  end
end
