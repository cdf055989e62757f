-- The twin of algorithm/fixed_window.c. The state is the use, the end of its window, and the time
-- of the first charge that it counts.
local import = ...
local constants = import("constants")
local CHECK, CHARGE, MAY_DENY = constants.CHECK, constants.CHARGE, constants.MAY_DENY
local REFUND, UNDO = constants.REFUND, constants.UNDO
local NEVER, MAX_USED = constants.NEVER, constants.MAX_USED
local min, max = math.min, math.max

-- Returns the end and the start of the window that holds `now`; a start of 0 is not known.
-- Redis knows no time zones, so the caller sends the calendar windows around its time. A key whose
-- last change lies beyond those has the end of that change's window.
local function window_at(limit, now, stored_end)
  if limit.window_end == 0 then
    local start = now - (now - max(limit.own, 0)) % limit.period
    return start + limit.period, start
  elseif now < limit.window_end then
    return limit.window_end, now >= limit.window_start and limit.window_start or 0
  elseif now < limit.next_window_end then
    return limit.next_window_end, limit.window_end
  end
  return now < stored_end and stored_end, 0
end

local function decide(limit, op, now, cost, details, at, used, ends, since)
  local is_running, has_moved = used > 0 and now < ends, false
  if not is_running or limit.own >= 0 and not limit.keeps_window then
    local present_end, start = window_at(limit, now, ends)
    if not present_end then
      return nil
    elseif is_running and (present_end == ends or at >= start) then
      has_moved = present_end ~= ends
    else
      used, since = 0, now
    end
    ends = present_end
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
    changed = has_moved and (op == CHECK or op == constants.VETOED)
  end
  return retry_after, used > 0 and ends - now or 0, 0, limit.burst - used,
    limit.degrades and used >= limit.degrade_low, changed, used, ends, since, 0
end

local record = import("record")
return {window_at = window_at, decide = decide, load = record.load, save = record.save,
  forget = record.forget}
