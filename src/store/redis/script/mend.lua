-- What a node writes late: after Redis gave it no answer, or has lost its data. Each returns the
-- packed answer. A call whose reply was lost comes again, so only a plain charge counts twice.
local import = ...
local constants, record, transact = import("constants"), import("record"), import("transaction")
local lifetime_of = import("lifetime")
local CHARGE, REFUND, REPORT = constants.CHARGE, constants.REFUND, constants.REPORT
local RELEASE, RESET, UNBLOCK = constants.RELEASE, constants.RESET, constants.UNBLOCK

-- The slots that were in use, and whose tickets no node has named since.
local NAMELESS = {extra = 0, hold = string.rep("\0", 16)}

local function room_of(answer)
  return (struct.unpack("<d", answer, constants.REMAINING_AT))
end

local function free_nameless(index, limit)
  local before = room_of(transact(REPORT, index, limit, 0, NAMELESS))
  return room_of(transact(RELEASE, index, limit, 0, NAMELESS)) - before
end

local mend = {}

mend[constants.BLOCK] = function(index, limit, cost, details)
  return transact(constants.BLOCK, index, limit, cost, details)
end

-- Several nodes remember much the same use. The key at `extra` holds the most that any has put
-- back in this epoch, so the greatest counts once, beside whatever has been charged since.
mend[constants.PUT_BACK] = function(index, limit, cost, details, epoch, has_data)
  local tag = string.format("%.0f ", epoch)
  local there = tonumber(string.match(record.values[details.extra] or "", "^" .. tag .. "(%d+)$"))
  local report = transact(REPORT, index, limit, 0, NAMELESS)
  local missing = cost - (there or has_data and limit.burst - room_of(report) or 0)
  if missing <= 0 then
    return report
  end
  record.values[details.extra] = tag .. string.format("%.0f", cost)
  record.lifetimes[details.extra] = lifetime_of(details.drained_after + limit.margin)
  if limit.hold_for > 0 then
    missing = missing + free_nameless(index, limit)
  end
  return transact(CHARGE, index, limit, missing, NAMELESS)
end

local function add_hold(index, limit, cost, details)
  transact(RELEASE, index, limit, 0, details)
  return transact(CHARGE, index, limit, cost, details)
end
mend[constants.ADD_HOLD] = add_hold

mend[constants.NAME_HOLD] = function(index, limit, cost, details)
  local before = room_of(transact(REPORT, index, limit, 0, details))
  local is_named = room_of(transact(RELEASE, index, limit, 0, details)) > before
  local nameless = free_nameless(index, limit)
  cost = is_named and cost or math.min(cost, nameless)
  local rest = nameless - (is_named and 0 or cost)
  if rest > 0 then
    local lasting = setmetatable({hold_for = details.drained_after}, {__index = limit})
    transact(CHARGE, index, lasting, rest, NAMELESS)
  end
  return transact(CHARGE, index, limit, cost, details)
end

-- The reset was `charged_at` ago. If the key has changed since, only the use that its node knew of
-- goes, with a block that ends no later than `drained_after` from now.
mend[constants.RESET_LATE] = function(index, limit, cost, details)
  local exists, at, block_end = import(limit.module).load(index, limit.mark)
  if exists and (at > limit.now - details.charged_at
      or block_end > limit.now + details.drained_after) then
    transact(UNBLOCK, index, limit, 0, details)
    return transact(REFUND, index, limit, cost, details)
  end
  return transact(RESET, index, limit, 0, details)
end

-- In what is put back, `charged_at` is when Redis told of it.
return function(op, index, limit, cost, details, stored)
  local epoch, has_data, is_whole = import("epoch").judge(stored, details.charged_at)
  if is_whole and op ~= constants.RESET_LATE then
    return transact(REPORT, index, limit, 0, NAMELESS)
  end
  return mend[op](index, limit, cost, details, epoch, has_data)
end
