-- The twin of algorithm/sliding_window.c. The state is the counts of the previous and the current
-- window, as of the last change, and the time since which there has always been some use.
local import = ...
local constants, narrow = import("constants"), import("narrow")
local CHECK, CHARGE, MAY_DENY = constants.CHECK, constants.CHARGE, constants.MAY_DENY
local REFUND, UNDO = constants.REFUND, constants.UNDO
local NEVER, MAX_USED, WORD = constants.NEVER, constants.MAX_USED, constants.WORD
local min, max = math.min, math.max

local function wait_to_fit(numbers, limit, previous, current, left, cost)
  if limit.count == 0 or cost > limit.burst then
    return NEVER
  end
  local period, room = numbers.one * limit.period, limit.count - cost
  if current > room then
    return left + limit.period - numbers.divide(period * room, current)
  end
  room = room - current
  if numbers.one * previous * left <= period * room then
    return 0
  end
  return left - numbers.divide(period * room, previous)
end

local function decide(limit, op, now, cost, details, at, previous, current, since)
  local period = limit.period
  local start = now - now % period
  local left = period - (now - start)
  if at < start then
    previous, current = at >= start - period and current or 0, 0
  end
  if previous + current == 0 then
    since = now
  end
  local is_narrow = (previous + current + cost) * period + limit.span < WORD
  local numbers = is_narrow and narrow or import("wide")

  local retry_after =
    MAY_DENY[op] and wait_to_fit(numbers, limit, previous, current, left, cost) or 0

  local changed, undoes = true, op == UNDO and since <= details.charged_at
  if (op == CHECK and retry_after == 0) or op == CHARGE then
    current = min(current + cost, MAX_USED)
  elseif op == REFUND or (undoes and details.charged_at >= start) then
    current = max(current - cost, 0)
  elseif undoes and details.charged_at >= start - period then
    previous = max(previous - cost, 0)
  else
    changed = false
  end

  local one = numbers.one
  local still = one * previous * left
  local used = still + one * current * period
  local remaining = limit.burst - current - numbers.divide_up(still, period)
  local degraded = limit.degrades and used >= numbers.join(limit.degrade_high, limit.degrade_low)
  local reset_after = current > 0 and left + period or previous > 0 and left or 0
  return retry_after, reset_after, 0, remaining, degraded, changed, previous, current, since, 0
end

local record = import("record")
return {decide = decide, load = record.load, save = record.save, forget = record.forget,
  tells_previous = true}
