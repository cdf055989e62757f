-- The token bucket and the leaky bucket: the twin of algorithm/bucket.c. The state is the debt in
-- two words, the rate at which it drains, the time since which there has always been some,
-- and the period of its scale if that is not its rule's.
local import = ...
local constants, narrow = import("constants"), import("narrow")
local CHECK, PEEK, CHARGE = constants.CHECK, constants.PEEK, constants.CHARGE
local MAY_DENY = constants.MAY_DENY
local REFUND, UNDO = constants.REFUND, constants.UNDO
local NEVER, MAX_USED, WORD = constants.NEVER, constants.MAX_USED, constants.WORD

local CHANGED = 6 -- among what `decide` returns

local function drain_time(numbers, limit, debt, rate)
  if debt <= numbers.zero then
    return 0
  end
  local longest = limit.longest_wait
  local time = rate > 0 and numbers.divide_up(debt, rate) or longest
  return time < longest and time or longest
end

-- Returns retry_after and delay.
local function judge(numbers, limit, period, debt, rate, cost)
  local count, burst = limit.count, limit.burst
  if count == 0 or cost > burst then
    return NEVER, 0
  end
  local fits = period * (burst - cost)
  if debt <= fits and not limit.queues then
    return 0, 0
  end
  local patience = numbers.one * limit.max_delay * count
  local admits = limit.delay_bounds_queue and patience or fits + patience
  local saturates = period * (MAX_USED - cost)
  if admits > saturates then
    admits = saturates
  end
  if debt > admits then
    return drain_time(numbers, limit, debt - admits, rate), 0
  end
  return 0, drain_time(numbers, limit, limit.queues and debt or debt - fits, count)
end

-- What is left of a charge, as of the bucket's last change.
local function undrained(one, limit, cost, details, at, rate)
  local charge = one * limit.period * cost
  local debt_then = one * limit.count * math.max(details.drained_after - 1, 0)
  local left = (debt_then > charge and debt_then or charge)
    - one * math.max(limit.count, rate) * math.max(at - details.charged_at, 0)
  return left < charge and left or charge
end

local function decide(limit, op, now, cost, details, at, high, low, old_rate, since)
  -- Only the two products that are compared and then dropped may pass WORD in plain numbers.
  local numbers, debt = narrow, low
  if high > 0 or low + cost * limit.period + limit.span >= WORD or op == UNDO
    or op == constants.RESUME then
    numbers = import("wide")
    debt = numbers.join(high, low)
  end
  local zero, one = numbers.zero, numbers.one
  local period = one * limit.period

  debt = debt - one * old_rate * (now - at)
  local in_debt = debt > zero
  if not in_debt then
    debt, old_rate, since = zero, 0, now
  end
  local rate = limit.count
  if rate == 0 or (op == PEEK and old_rate > 0) then
    rate = old_rate
  end

  local retry_after, delay = 0, 0
  if MAY_DENY[op] then
    retry_after, delay = judge(numbers, limit, period, debt, rate, cost)
  end

  local changed = true
  if (op == CHECK and retry_after == 0) or op == CHARGE then
    local most = period * MAX_USED
    debt = debt + period * cost
    debt = debt < most and debt or most
  elseif op == constants.RESUME then -- its cost is the time of a refill, and its details the block
    local size, refill = period * limit.burst, one * cost * limit.count
    local least = (refill < size and refill or size) - one * (now - details.pause_end) * limit.count
    changed = least > debt
    debt = changed and least or debt
  elseif op == UNDO and details.kept then
    local freed, most = debt - period * details.kept, period * cost
    local ahead = one * math.max(details.charged_at + details.drained_after - now, 0)
      * math.max(limit.count, old_rate)
    most = ahead < most and ahead or most
    debt = freed > zero and debt - (freed < most and freed or most) or debt
  elseif op == REFUND or (op == UNDO and since <= details.charged_at) then
    local freed = op == UNDO and undrained(one, limit, cost, details, at, old_rate) or period * cost
    debt = freed > zero and debt - freed or debt
    debt = debt > zero and debt or zero
  else
    changed = op ~= PEEK and in_debt and rate ~= old_rate
  end

  local room = period * limit.burst - debt
  local remaining = room >= zero and numbers.divide(room, limit.period)
    or math.max(-numbers.divide_up(zero - room, limit.period), limit.burst - MAX_USED)
  local degraded = limit.degrades and debt >= numbers.join(limit.degrade_high, limit.degrade_low)
  high, low = numbers.split(debt)
  return retry_after, drain_time(numbers, limit, debt, rate), delay, remaining, degraded,
    changed, high, low, rate, since
end

local function decide_restated(limit, op, now, cost, details, at, high, low, rate, since, period)
  if limit.own == 0 and not period then
    return decide(limit, op, now, cost, details, at, high, low, rate, since)
  end
  local wide = import("wide")
  local home = limit.own > 0 and limit.own or limit.period
  local from, is_restated = period or home, false
  if limit.count == 0 then
    limit = setmetatable({period = from, span = 0}, {__index = limit})
  elseif from ~= limit.period then
    local debt = wide.join(high, low) - wide.one * rate * (now - at)
    is_restated = debt > wide.zero
    debt = is_restated and debt or wide.zero
    local whole = wide.divide(debt, from)
    local part = wide.divide_up((debt - wide.one * whole * from) * limit.period, from)
    high, low = wide.split(wide.one * whole * limit.period + wide.one * part)
    at, rate = now, limit.count
  end
  local results = {decide(limit, op, now, cost, details, at, high, low, rate, since)}
  results[CHANGED] = results[CHANGED] or is_restated and op ~= PEEK and op ~= constants.RESUME
  results[#results + 1] = limit.period ~= home and limit.period or nil
  return unpack(results)
end

local record = import("record")
return {decide = decide_restated, load = record.load, save = record.save, forget = record.forget}
