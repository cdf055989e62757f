-- The twin of algorithm/concurrency.c and distinct.c, in a Redis sorted set. A hold is two members:
-- its id and cost, scored by its expiry, and its id alone, scored by minus its cost, by which a
-- release finds the first. The header, whose total is the sum of the costs, is scored below them.
--
-- `decide` only reads, and says in its change what `save` is to add and remove. The state's
-- first value is only for the answer: the wait until `remaining` grows.
local import = ...
local constants, collection = import("constants"), import("collection")
local CHECK, PEEK, CHARGE = constants.CHECK, constants.PEEK, constants.CHARGE
local MAY_DENY = constants.MAY_DENY
local UNDO, RELEASE, REFUND = constants.UNDO, constants.RELEASE, constants.REFUND
local SETTLE, RENEW = constants.SETTLE, constants.RENEW
local NEVER, MAX_USED, EXACT = constants.NEVER, constants.MAX_USED, constants.EXACT
local call, min, max = redis.call, math.min, math.max

local HOLD, HOLD_SIZE, ID_SIZE = "<c16d", 24, 16
local PAGE = 500
local FEW = 16 -- expired holds, which `decide` adds up as it goes
local sweepable = 2 * PAGE -- in this call

local function cost_of(holds, member)
  local cost = #member == HOLD_SIZE and select(2, struct.unpack(HOLD, member))
  if cost and cost > 0 and collection.is_whole(cost, MAX_USED) then
    return cost
  end
  holds.damaged = true
  return 0
end

-- Returns the slots in use, and the members of the holds that have expired.
local function count_live(holds, now)
  local used, expired = holds.total, call("ZRANGEBYSCORE", holds.key, "0", now)
  for _, member in ipairs(expired) do
    used = used - cost_of(holds, member)
  end
  return used, expired
end

-- Beyond a page of holds, the rest are taken to cost as little as the cheapest. That is exact if
-- they cost the same, and otherwise late enough. By rank come the header, the ids, and the holds.
local function time_freeing(holds, now, units, expired_count)
  local page = call("ZRANGEBYSCORE", holds.key, now + 1, "+inf", "WITHSCORES",
    "LIMIT", 0, min(units, PAGE))
  for place = 1, #page, 2 do
    units = units - cost_of(holds, page[place])
    if units <= 0 then
      return tonumber(page[place + 1])
    end
  end
  local count = math.floor(call("ZCARD", holds.key) / 2)
  local cheapest = -(tonumber(call("ZRANGE", holds.key, count, count, "WITHSCORES")[2]) or 0)
  if #page < 2 * PAGE or cheapest < 1 then
    holds.damaged = true
    return now
  end
  local rank = count + min(expired_count + PAGE + math.ceil(units / cheapest), count)
  return tonumber(call("ZRANGE", holds.key, rank, rank, "WITHSCORES")[2]) or now
end

-- The member and the expiry of the live hold with this id, if there is one.
local function find(holds, id, now)
  local score = call("ZSCORE", holds.key, id)
  local member = score and struct.pack(HOLD, id, -tonumber(score))
  local expiry = member and call("ZSCORE", holds.key, member)
  return expiry and tonumber(expiry) > now and member, tonumber(expiry)
end

local function last_expiry(holds, released)
  local last = call("ZREVRANGE", holds.key, "0", released and "1" or "0", "WITHSCORES")
  return tonumber(last[last[1] == released and 4 or 2]) or 0
end

local function first_expiry(holds, now, released)
  local first = call("ZRANGEBYSCORE", holds.key, now + 1, "+inf", "WITHSCORES",
    "LIMIT", "0", released and "2" or "1")
  return tonumber(first[first[1] == released and 4 or 2]) or EXACT
end

-- Returns the member of the hold that the operation is about, and whether that leaves its place.
local function find_held(limit, op, now, cost, details, holds)
  if not limit.counts_values then
    local held = (op == RELEASE or op == UNDO or op == SETTLE or op == RENEW)
      and find(holds, details.hold, now)
    return held, true
  end
  local held, expiry = find(holds, details.hold, now)
  return held, op == REFUND or op == RELEASE
    or op == UNDO and expiry == details.charged_at + limit.hold_for
    or cost > 0 and (op == CHARGE or op == CHECK and limit.count > 0)
end

local function decide(limit, op, now, cost, details, _, _, holds)
  local used, expired, latest, held, released = 0, nil, 0, nil, nil
  if holds.header then
    held, released = find_held(limit, op, now, cost, details, holds)
    released = released and held
    latest = last_expiry(holds, released)
  end
  if latest > now or released then
    used, expired = count_live(holds, now)
  end

  local retry_after = 0
  if MAY_DENY[op] and (limit.count == 0 or cost > limit.burst) then
    retry_after = NEVER
  elseif MAY_DENY[op] and used + cost > limit.count and not held then
    local expired_count = expired and #expired or 0
    retry_after = time_freeing(holds, now, used + cost - limit.count, expired_count) - now
  end

  local has_others, change = latest > now, nil
  if released then
    cost = op == RENEW and cost_of(holds, released) or cost
    used = used - cost_of(holds, released)
    expired[#expired + 1] = released
  end
  if cost > 0 and (op == CHECK and retry_after == 0 or op == CHARGE or op == RENEW and held) then
    change = {id = details.hold, cost = cost, expiry = now + limit.hold_for,
      may_be_removed = released or limit.counts_values}
    used, latest = used + cost, max(latest, change.expiry)
  elseif released then
    change = {}
  elseif op ~= PEEK and not limit.is_virtual and expired and #expired > 0 then
    change = {} -- so that denials do not add up the same holds again; only virtual time goes back
  end
  if holds.damaged or used < 0 or latest >= EXACT then
    return nil
  end
  if change then
    change.total, change.removed = used, expired
  end
  local frees_at = latest
  if has_others and retry_after == 0 and used <= limit.count then
    frees_at = min(first_expiry(holds, now, released), change and change.expiry or latest)
  end
  return retry_after, max(latest - now, 0), held and -1 or 0, limit.burst - used,
    limit.degrades and used >= limit.degrade_low, change ~= nil, max(frees_at - now, 0), holds,
    change
end

local function load(index, mark)
  local holds = {key = KEYS[index], total = 0}
  local lowest = collection.probe("ZRANGE", holds.key, "0", "0")
  if not lowest then
    return nil
  elseif #lowest == 0 then
    return false, 0, 0, 0, holds
  end
  local at, block_end, total = collection.read_header(lowest[1], mark)
  holds.header, holds.total = lowest[1], total
  return at and true, at, block_end, 0, holds
end

local function remove(key, members)
  for first = 1, #members, PAGE do
    local both = {}
    for place = first, min(first + PAGE - 1, #members) do
      both[#both + 1] = members[place]
      both[#both + 1] = string.sub(members[place], 1, ID_SIZE)
    end
    call("ZREM", key, unpack(both))
  end
end

-- A change with no list of what it removes found every hold expired. The header is written first,
-- as a Redis out of memory refuses that but not a removal.
local function save(_, mark, lifetime, at, block_end, _, holds, change)
  change = change or {total = holds.total, removed = {}}
  local key, header = holds.key, collection.header(mark, at, block_end, change.total)
  if holds.header and not change.removed then
    call("ZADD", key, "-inf", header)
    call("UNLINK", key)
  end
  if change.may_be_removed and change.removed and #change.removed > 0 then
    call("ZADD", key, "-inf", header)
    remove(key, change.removed)
    change.removed = {}
  end
  if change.id then
    call("ZADD", key, "-inf", header, -change.cost, change.id,
      change.expiry, struct.pack(HOLD, change.id, change.cost))
  else
    call("ZADD", key, "-inf", header)
  end
  if change.removed then
    remove(key, change.removed)
    if holds.header and holds.header ~= header then
      call("ZREM", key, holds.header)
    end
  end
  if lifetime then
    call("EXPIRE", key, lifetime)
  end
end

-- Removes expired holds ahead of `decide`. False if some are left for another call. Under a virtual
-- clock, which may go back, they stay if this call can afford to add them up.
local function sweep(index, limit)
  local key, now = KEYS[index], limit.now
  local many = collection.probe("ZRANGEBYSCORE", key, "0", now, "LIMIT", FEW, 1)
  if not many or #many == 0 then
    return true
  end
  local exists, at, block_end, _, holds = load(index, limit.mark)
  if not exists or last_expiry(holds) <= max(at, now) then
    return true
  elseif sweepable <= 0 then
    return false
  end
  local expired = call("ZRANGEBYSCORE", key, "0", now, "LIMIT", 0, sweepable)
  local total = holds.total
  for _, member in ipairs(expired) do
    total = total - cost_of(holds, member)
  end
  sweepable = sweepable - #expired
  if holds.damaged or total < 0 or limit.is_virtual and sweepable > 0 then
    return true
  end
  save(index, limit.mark, nil, at, block_end, 0, holds, {total = total, removed = expired})
  return sweepable > 0
end

-- Keeps the soonest page of holds for at least `lasts`.
local function prolong(index, limit, lasts)
  local key, ends = KEYS[index], limit.now + lasts
  local sooner = collection.probe("ZRANGEBYSCORE", key, limit.now + 1, ends - 1, "LIMIT", 0, PAGE)
  for _, member in ipairs(sooner or {}) do
    call("ZADD", key, ends, member)
  end
  if sooner and last_expiry({key = key}) == ends then
    call("EXPIRE", key, import("lifetime")(lasts + limit.margin))
  end
end

return {decide = decide, load = load, save = save, forget = collection.forget, sweep = sweep,
  prolong = prolong, tells_previous = true}
