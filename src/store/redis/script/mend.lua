-- What a node writes late: after Redis gave it no answer, or has lost its data. Each returns the
-- packed answer. A call whose reply was lost comes again, so only a plain charge counts twice.
local import = ...
local constants, record, transact = import("constants"), import("record"), import("transaction")
local lifetime_of = import("lifetime")
local CHARGE, REFUND, REPORT = constants.CHARGE, constants.REFUND, constants.REPORT
local RELEASE, RESET, UNBLOCK = constants.RELEASE, constants.RESET, constants.UNBLOCK
local BLOCK, max = constants.BLOCK, math.max

-- The slots that were in use, and whose tickets no node has named since.
local NAMELESS = {extra = 0, hold = string.rep("\0", 16)}

-- How long the use that a restart has kept is noted, for nodes that come back later than others.
-- It is brief, as each key that any node remembers gets such a note.
local KEPT_US = 300e6

-- A flag and the fields of an answer, as in wire.h.
local FAILED = 16
local FLAGS, RESET_AFTER, REMAINING, BLOCKED_FOR, PREVIOUS = 1, 3, 5, 8, 9

local function field_of(answer, field)
  return (select(field, struct.unpack(constants.ANSWER, answer)))
end

local function room_of(answer)
  return field_of(answer, REMAINING)
end

local function changed(limit, fields)
  return setmetatable(fields, {__index = limit})
end

local function free_nameless(index, limit)
  local before = room_of(transact(REPORT, index, limit, 0, NAMELESS))
  return room_of(transact(RELEASE, index, limit, 0, NAMELESS)) - before
end

-- Adds `units`, which may be below zero, and charges all of the use anew. A log then keeps it for
-- `lasts`, or as long as it would have kept the last of it. A block or pause stays.
local function recharge(index, limit, report, units, lasts)
  if field_of(report, FLAGS) == FAILED then
    return report
  end
  local _, _, block = import(limit.module).load(index, limit.mark)
  local annex = type(block) == "table" and import("block").as_annex(block, limit.now)
  transact(RESET, index, limit, 0, NAMELESS)
  local blocked_for = field_of(report, BLOCKED_FOR)
  if blocked_for > 0 or annex then
    transact(BLOCK, index, changed(limit, {block_for = blocked_for}), 0, {extra = 0, annex = annex})
  end
  if limit.module == "sliding_log" then
    limit = changed(limit, {period = max(lasts, field_of(report, RESET_AFTER), 1)})
  end
  return transact(CHARGE, index, limit, max(limit.burst - room_of(report) + units, 0), NAMELESS)
end

-- What still counts of the use that nodes have put back in this epoch, and for how long. Nil if no
-- node has put back any. Its units count in full until `fade` before `ends`, or else for good.
local function read_put_back(value, epoch, now)
  local tag, units, ends, fade = string.match(value or "", "^(%d+) (%d+) ?(%d*) ?(%d*)$")
  if tonumber(tag) ~= epoch then
    return nil
  elseif fade == "" then
    return tonumber(units), 0
  end
  local left = tonumber(ends) - now
  return left > 0 and math.ceil(units * math.min(left / fade, 1)) or 0, max(left, 0)
end

-- No node remembers a fixed window's use beyond that window, so it needs no end.
local function note_put_back(index, limit, epoch, units, lasts, place)
  local layout, fade = "%.0f %.0f %.0f %.0f", 0
  if limit.module == "fixed_window" then
    layout = "%.0f %.0f"
  elseif limit.module == "bucket" then
    fade = lasts
  elseif limit.module == "sliding_window" then
    fade, lasts = limit.period, 2 * limit.period - limit.now % limit.period
  end
  record.values[index] = string.format(layout, epoch, units, limit.now + lasts, fade) .. place
  record.lifetimes[index] = lifetime_of(lasts + limit.margin)
end

-- Under an anchor, nodes may remember different windows. The note then ends with the start of its
-- window and the time at which Redis told of its use, and only the later window counts. Returns the
-- rest of the note, or nil if that is of an earlier window; and the next note's ending, or nil if
-- the use that was `told` is of an earlier one.
local function place_put_back(value, limit, epoch, told)
  local head, its_start, its_told = string.match(value or "", "^(.*)@(%d+) (%d+)$")
  if limit.module ~= "fixed_window" or limit.own < 0 or limit.is_virtual then
    return head or value, ""
  end
  local _, start = import("fixed_window").window_at(limit, limit.now, 0)
  if read_put_back(head, epoch, limit.now) then
    if told < tonumber(its_start) then
      return nil, nil
    end
    value, told = tonumber(its_told) >= start and head or nil, max(told, tonumber(its_told))
  end
  return value, string.format("@%.0f %.0f", start, told)
end

local mend = {}

-- When each key had last changed before this call began to mend it.
local changed_at = {}

mend[BLOCK] = function(index, limit, cost, details)
  return transact(BLOCK, index, limit, cost, details)
end

-- Several nodes remember much the same use. The key at `extra` holds the most that any has put
-- back, so the greatest counts once, beside whatever has been charged since. In a log or in slots,
-- it lasts as long as any node remembers. What Redis has kept counts as put back.
mend[constants.PUT_BACK] = function(index, limit, cost, details, epoch, has_data, is_whole)
  local report = transact(REPORT, index, limit, 0, NAMELESS)
  local note, place = place_put_back(record.values[details.extra], limit, epoch, details.charged_at)
  if not place then
    return report
  end
  local there, there_lasts = read_put_back(note, epoch, limit.now)
  if not there and has_data and field_of(report, FLAGS) ~= FAILED then
    there, there_lasts = limit.burst - room_of(report), field_of(report, RESET_AFTER)
    note_put_back(details.extra, limit, epoch, there, there_lasts, place)
    record.lifetimes[details.extra] = lifetime_of(math.min(there_lasts, KEPT_US) + limit.margin)
  end
  there, there_lasts = there or 0, there_lasts or 0
  if is_whole then
    return report
  end
  local is_log, holds_slots = limit.module == "sliding_log", limit.hold_for > 0
  local missing, lasts = max(cost - there, 0), max(details.drained_after, there_lasts)
  -- A node hears of each end a little late, which is no reason to join a log's entries.
  local slack = is_log and not limit.is_virtual and math.min(lasts / 64, 1e6) or 0
  local outlasts = (is_log or holds_slots) and there > 0 and lasts > there_lasts + slack
  if missing == 0 and not outlasts then
    return report
  end
  note_put_back(details.extra, limit, epoch, there + missing, lasts, place)
  if holds_slots then
    if outlasts then
      import("concurrency").prolong(index, limit, lasts)
    end
    missing, limit = missing + free_nameless(index, limit), changed(limit, {hold_for = lasts})
  elseif outlasts then
    return recharge(index, limit, report, missing, lasts)
  elseif place ~= "" then -- the time of the last charge says whether a new anchor moves the use
    local at = math.min(max(details.charged_at, tonumber(string.match(place, "%d+"))), limit.now)
    transact(CHARGE, index, changed(limit, {now = at}), missing, NAMELESS)
    return transact(REPORT, index, limit, 0, NAMELESS)
  end
  return transact(CHARGE, index, limit, missing, NAMELESS)
end

local function add_hold(index, limit, cost, details)
  transact(RELEASE, index, limit, 0, details)
  return transact(CHARGE, index, limit, cost, details)
end
mend[constants.ADD_HOLD] = add_hold

-- The ticket may have been released through another node, and the slots that it takes be those of
-- a later one. So they last as long as they would have without a name.
mend[constants.NAME_HOLD] = function(index, limit, cost, details)
  local report = transact(REPORT, index, limit, 0, details)
  local named = room_of(transact(RELEASE, index, limit, 0, details)) - room_of(report)
  local nameless = free_nameless(index, limit)
  local taken = math.min(max(cost - named, 0), nameless)
  local lasting = changed(limit, {hold_for = max(field_of(report, RESET_AFTER), limit.hold_for)})
  if nameless > taken then
    transact(CHARGE, index, lasting, nameless - taken, NAMELESS)
  end
  return transact(CHARGE, index, taken > 0 and lasting or limit, named + taken, details)
end

-- The reset was `charged_at` ago. If the key has changed since, only the use that its node knew of
-- goes, with a block that ends no later than `drained_after` from now.
mend[constants.RESET_LATE] = function(index, limit, cost, details)
  local exists, _, block_end = import(limit.module).load(index, limit.mark)
  if type(block_end) == "table" then
    block_end = max(block_end.ends, block_end.pause_end)
  end
  if exists and (changed_at[index] > limit.now - details.charged_at
      or block_end > limit.now + details.drained_after) then
    local report = transact(UNBLOCK, index, limit, 0, details)
    if limit.hold_for > 0 then
      local kept = max(free_nameless(index, limit) - cost, 0)
      local lasting = changed(limit, {hold_for = max(field_of(report, RESET_AFTER), 1)})
      return transact(CHARGE, index, lasting, kept, NAMELESS)
    elseif cost > 0 and (limit.module == "sliding_log" or field_of(report, PREVIOUS) > 0) then
      return recharge(index, limit, report, -cost, 0) -- a refund would take the newer units
    end
    return transact(REFUND, index, limit, cost, details)
  end
  return transact(RESET, index, limit, 0, details)
end

-- In what is put back, `charged_at` is when Redis told of it.
return function(op, index, limit, cost, details, stored)
  local exists, at = import(limit.module).load(index, limit.mark)
  changed_at[index] = changed_at[index] or at or 0
  local epoch, has_data, is_whole = import("epoch").judge(stored, details.charged_at,
    exists and not limit.is_virtual and at)
  if is_whole and op ~= constants.RESET_LATE and op ~= constants.PUT_BACK then
    return transact(REPORT, index, limit, 0, NAMELESS)
  end
  return mend[op](index, limit, cost, details, epoch, has_data, is_whole)
end
