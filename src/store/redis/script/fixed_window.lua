-- The twin of algorithm/fixed_window.c. The state is the use, the end of its window, and the time
-- of the first charge that it counts.
local import = ...
local constants = import("constants")
local CHECK, CHARGE, MAY_DENY = constants.CHECK, constants.CHARGE, constants.MAY_DENY
local REFUND, UNDO = constants.REFUND, constants.UNDO
local NEVER, MAX_USED = constants.NEVER, constants.MAX_USED
local min, max = math.min, math.max

-- Redis knows no time zones, so the caller sends the ends of the calendar windows around its time.
-- A key whose last change lies beyond those has the end of that change's window.
local function window_end(limit, now, stored_end)
  if limit.window_end == 0 then
    return now - now % limit.period + limit.period
  elseif now < limit.window_end then
    return limit.window_end
  elseif now < limit.next_window_end then
    return limit.next_window_end
  end
  return now < stored_end and stored_end
end

local function decide(limit, op, now, cost, details, _, used, ends, since)
  if used == 0 or now >= ends then
    used, ends, since = 0, window_end(limit, now, ends), now
    if not ends then
      return nil
    end
  end

  local retry_after = 0
  if MAY_DENY[op] and (limit.count == 0 or cost > limit.burst) then
    retry_after = NEVER
  elseif MAY_DENY[op] and used + cost > limit.count then
    retry_after = ends - now
  end

  local changed = true
  if (op == CHECK and retry_after == 0) or op == CHARGE then
    used = min(used + cost, MAX_USED)
  elseif op == REFUND or (op == UNDO and since <= details.charged_at) then
    used = max(used - cost, 0)
  else
    changed = false
  end
  return retry_after, used > 0 and ends - now or 0, 0, limit.burst - used,
    limit.degrades and used >= limit.degrade_low, changed, used, ends, since, 0
end

local record = import("record")
return {decide = decide, load = record.load, save = record.save, forget = record.forget}
