-- A ledger as a Redis string: a mark, and then the words of store/ledger.h, as signed integers.
-- A period is unpacked only when it is looked at. Sorted sets list a slot's ledgers of one rule by
-- their digests, each with the time until which it is kept, and those that have an event due.
local import = ...
local record, lifetime_of = import("record"), import("lifetime")
local call, max, min, sub = redis.call, math.max, math.min, string.sub

local MARK, HEAD, HEAD_SIZE = "\245\6", "<c2i8i8i8c16i8i8i8", 66
local PERIOD, PERIOD_SIZE, MOST_PERIODS = "<i8i8i8i8i8i8i8i8i8i8i8", 88, 2000
local DUE_US = 400 * 86400e6
local LAST_MEMBER = string.rep("\255", 9)

local periods = {}

function periods.load(index)
  local value = record.values[index] or ""
  local ledger = {at = 0, ends = 0, used = 0, label = "", list = {}}
  if #value < HEAD_SIZE then
    return ledger
  end
  local mark, at, ends, used, _, keep, count, label_size = struct.unpack(HEAD, value)
  local label_start = HEAD_SIZE + count * PERIOD_SIZE
  if mark ~= MARK or count < 0 or label_size < 0
    or #value ~= label_start + label_size + -label_size % 8 then
    return ledger
  end
  ledger.at, ledger.ends, ledger.used, ledger.keep = at, ends, used, keep
  ledger.label = sub(value, label_start + 1, label_start + label_size)
  for place = 1, count do
    ledger.list[place] = sub(value, HEAD_SIZE + (place - 1) * PERIOD_SIZE + 1,
      HEAD_SIZE + place * PERIOD_SIZE)
  end
  return ledger
end

-- Nil if there is none at that place.
function periods.at(ledger, place)
  local period = ledger.list[place]
  if type(period) == "string" then
    local p = {}
    p.start, p.ends, p.first_start, p.last, p.total, p.imported, p.imported_at, p.limit,
      p.due_since, p.reached, p.confirmed = struct.unpack(PERIOD, period)
    period = p
    ledger.list[place] = period
  end
  return period
end

-- The twin of `find_period`.
function periods.find(ledger, start, ends, time, moves, opens, limit)
  local place = #ledger.list
  while place > 0 and periods.at(ledger, place).start > time do
    place = place - 1
  end
  local found, after = periods.at(ledger, place), periods.at(ledger, place + 1)
  start = max(start, 0)
  if found and time < found.ends and moves and not after and found.ends ~= ends then
    ledger.has_moved = true
    if found.last >= start then
      found.start = max(start, place > 1 and periods.at(ledger, place - 1).ends or 0)
      found.ends = ends
    else
      found.ends = start
    end
  end
  if found and time < found.ends then
    return found
  elseif not opens then
    return nil
  end
  start = max(start, found and found.ends or 0)
  found = {start = start, ends = after and min(ends, after.start) or ends, first_start = start,
    last = time, total = 0, imported = 0, imported_at = 0, limit = limit, due_since = 0,
    reached = 0, confirmed = 0}
  table.insert(ledger.list, place + 1, found)
  ledger.has_moved = true
  return found
end

local function keep_for(key, lifetime)
  if call("PTTL", key) < lifetime * 1000 then
    call("EXPIRE", key, lifetime)
  end
end

-- Each entry also clears the next two, if they have ended, so those never pile up.
local function list(key, digest, kept_until, now, lifetime)
  call("ZREMRANGEBYLEX", key, "[" .. digest, "[" .. digest .. LAST_MEMBER)
  for _, member in ipairs(call("ZRANGEBYLEX", key, "[" .. digest, "+", "LIMIT", 0, 2)) do
    if #member ~= 24 or struct.unpack("<d", member, 17) <= now then
      call("ZREM", key, member)
    end
  end
  if lifetime then
    call("ZADD", key, 0, digest .. struct.pack("<d", kept_until))
    keep_for(key, lifetime)
  end
end

local function is_due(period)
  if type(period) == "string" then
    return sub(period, -16, -9) ~= sub(period, -8)
  end
  return period.reached > period.confirmed
end

local function kept_until(ledger, place, keep)
  local period = periods.at(ledger, place)
  return period.ends + max(keep, is_due(period) and DUE_US or 0)
end

-- Returns whether an event is due. The lists are renewed if a period `has_moved` or `has_events`.
function periods.save(ledger, terms, limit)
  local count, first = #ledger.list, max(#ledger.list - MOST_PERIODS, 0) + 1
  while first <= count and kept_until(ledger, first, terms.keep) <= limit.now do
    first = first + 1
  end
  local list_place = #KEYS - 2 * terms.index
  if first > count then
    if record.values[terms.key] then
      record.forget(terms.key)
      list(KEYS[list_place + 1], terms.digest, 0, limit.now)
    end
    return false
  end
  local label, latest, has_due = terms.label or ledger.label, 0, false
  local parts = {struct.pack(HEAD, MARK, ledger.at, ledger.ends, ledger.used, terms.digest,
    terms.keep, count - first + 1, #label)}
  for place = first, count do
    local p = ledger.list[place]
    if is_due(p) or place == count then
      latest, has_due = max(latest, kept_until(ledger, place, terms.keep)), has_due or is_due(p)
    end
    parts[#parts + 1] = type(p) == "string" and p or struct.pack(PERIOD, p.start, p.ends,
      p.first_start, p.last, p.total, p.imported, p.imported_at, p.limit, p.due_since, p.reached,
      p.confirmed)
  end
  local value = table.concat(parts) .. label .. string.rep("\0", -#label % 8)
  if value == record.values[terms.key] then
    return has_due
  end
  local lifetime = lifetime_of(latest - limit.now + limit.margin)
  record.values[terms.key], record.lifetimes[terms.key] = value, lifetime
  if ledger.has_moved or ledger.has_events or ledger.keep ~= terms.keep then
    list(KEYS[list_place], terms.digest, latest, limit.now, lifetime)
  end
  if ledger.has_events then
    list(KEYS[list_place + 1], terms.digest, latest, limit.now, has_due and lifetime)
  end
  return has_due
end

return periods
