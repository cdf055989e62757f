-- The twin of algorithm/sliding_log.c, in a Redis list: the entries, oldest first, and then the
-- header. An entry is an expiry and the running total of the costs before it, modulo WORD.
--
-- `decide` only reads. Its change says what `save` is to keep, the entries from `first` to
-- before `stop`, and what it is to add after them. The state's first value is only for the answer:
-- the wait until `remaining` grows.
local import = ...
local constants, collection = import("constants"), import("collection")
local CHECK, CHARGE, MAY_DENY = constants.CHECK, constants.CHARGE, constants.MAY_DENY
local REFUND, UNDO = constants.REFUND, constants.UNDO
local NEVER, MAX_USED = constants.NEVER, constants.MAX_USED
local EXACT, WORD = constants.EXACT, constants.WORD
local call, min, max, floor = redis.call, math.min, math.max, math.floor

local ENTRY, ENTRY_SIZE, PAGE = "<dd", 16, 1000

-- Returns the expiry and the total before. The place after the last entry has the whole total.
local function entry(log, place)
  if place >= log.count then
    return EXACT, log.total
  end
  local item = log.items[place] or call("LINDEX", log.key, place)
  log.items[place] = item
  if #item == ENTRY_SIZE then
    local expiry, before = struct.unpack(ENTRY, item)
    if collection.is_whole(expiry, EXACT) and collection.is_whole(before, WORD) then
      return expiry, before
    end
  end
  log.damaged = true
  return EXACT, 0
end

-- The first place from `low` on whose entry passes the test, or the count. Steps double before they
-- halve, as the answer is most often near, where a list is also quickest to reach.
local function search(log, low, passes)
  local high, step = low, 1
  while high < log.count and not passes(entry(log, high)) do
    low, high, step = high + 1, min(high + step, log.count), step * 2
  end
  while low < high do
    local middle = floor((low + high) / 2)
    if passes(entry(log, middle)) then
      high = middle
    else
      low = middle + 1
    end
  end
  return low
end

local function first_after(log, low, time)
  return search(log, low, function(expiry)
    return expiry > time
  end)
end

-- The place after the oldest live entries that add up to `units`.
local function end_of_units(log, first, base, units)
  return search(log, first, function(_, before)
    return (before - base) % WORD >= units
  end)
end

-- Takes up to `cost` out of the entry with this expiry. The few that came since move down by as
-- much. Returns the units taken, where the kept entries stop, and the entries that follow those.
local function take_back(log, first, expiry, cost)
  local place = first_after(log, first, expiry - 1)
  local found, before = entry(log, place)
  if found ~= expiry then
    return 0, log.count, {}
  end
  local size = (select(2, entry(log, place + 1)) - before) % WORD
  local taken, moved = min(cost, size), {}
  for offset, item in ipairs(call("LRANGE", log.key, place + 1, -2)) do
    log.items[place + offset] = item
  end
  for later = place + 1, log.count - 1 do
    local later_expiry, later_before = entry(log, later)
    moved[#moved + 1] = {later_expiry, (later_before - taken) % WORD}
  end
  return taken, taken < size and place + 1 or place, moved
end

-- When the oldest `units` will have expired, among the entries before `stop` and those added.
local function time_freeing(log, first, stop, added, base, units)
  for place = #added, 1, -1 do
    if (added[place][2] - base) % WORD < units then
      return added[place][1]
    end
  end
  return (entry(log, units == 1 and first or min(end_of_units(log, first, base, units), stop) - 1))
end

local function decide(limit, op, now, cost, details, _, _, log)
  local count = log.count
  local newest = count > 0 and entry(log, count - 1) or 0
  local first = newest > now and first_after(log, 0, now) or count
  local _, base = entry(log, first)
  local used = (log.total - base) % WORD
  if used > MAX_USED or (used == 0) ~= (first == count) then
    return nil
  end

  local retry_after = 0
  if MAY_DENY[op] and (limit.count == 0 or cost > limit.burst) then
    retry_after = NEVER
  elseif MAY_DENY[op] and used + cost > limit.count then
    retry_after = entry(log, end_of_units(log, first, base, used + cost - limit.count) - 1) - now
  end

  local changed, stop, added = true, count, {}
  if (op == CHECK and retry_after == 0) or op == CHARGE then
    if cost > 0 and used < MAX_USED and newest < now + limit.period then
      added[1] = {now + limit.period, log.total}
    end
    used = min(used + cost, MAX_USED)
  elseif op == REFUND then
    used = max(used - cost, 0)
    stop = end_of_units(log, first, base, used)
  elseif op == UNDO then
    local taken
    taken, stop, added = take_back(log, first, details.charged_at + limit.period, cost)
    used = used - taken
  else
    changed = false
  end

  newest = #added > 0 and added[#added][1] or stop > first and entry(log, stop - 1) or now
  local frees_at = used > 0
    and time_freeing(log, first, stop, added, base, max(used - limit.count, 0) + 1) or now
  if log.damaged or used < 0 or newest < now or frees_at < now or retry_after < NEVER then
    return nil
  end
  return retry_after, newest - now, 0, limit.burst - used,
    limit.degrades and used >= limit.degrade_low, changed, frees_at - now, log,
    changed and {first = first, stop = stop, added = added, total = (base + used) % WORD}
end

local function load(index, mark)
  local log = {key = KEYS[index], count = 0, total = 0, items = {}}
  local length = collection.probe("LLEN", log.key)
  if length == 0 then
    return false, 0, 0, 0, log
  elseif not length then
    return nil
  end
  local last = call("LRANGE", log.key, "-2", "-1")
  local at, block_end, total = collection.read_header(last[#last], mark)
  log.exists, log.count, log.total, log.items[length - 2] = true, length - 1, total, last[1]
  return at and true, at, block_end, 0, log
end

local function save(_, mark, lifetime, at, block_end, _, log, change)
  change = change or {first = 0, stop = log.count, added = {}, total = log.total}
  local key, items = log.key, {}
  for place, added in ipairs(change.added) do
    items[place] = struct.pack(ENTRY, added[1], added[2])
  end
  items[#items + 1] = collection.header(mark, at, block_end, change.total)

  -- The item at `stop` is overwritten first, as a Redis out of memory refuses that but not a trim.
  if log.exists then
    call("LSET", key, change.stop, items[1])
    if change.first > 0 or change.stop < log.count then
      call("LTRIM", key, change.first, change.stop)
    end
  end
  for first = log.exists and 2 or 1, #items, PAGE do
    call("RPUSH", key, unpack(items, first, min(first + PAGE - 1, #items)))
  end
  call("EXPIRE", key, lifetime)
end

return {decide = decide, load = load, save = save, forget = collection.forget,
  tells_previous = true}
