-- The twin of store/memory/annexes.c.
local import = ...
local constants, transact = import("constants"), import("transaction")
local CHECK, VETOED, PEEK = constants.CHECK, constants.VETOED, constants.PEEK
local CHARGE, REFUND, UNDO = constants.CHARGE, constants.REFUND, constants.UNDO
local SETTLE, RENEW, ANSWER = constants.SETTLE, constants.RENEW, constants.ANSWER

local ANNEX, ANNEX_SIZE = "<IBBBIIIIIIddddddd", 83 -- a size, and rn_wire_annex

-- The flags of an answer, as in wire.h.
local LIMITED, PAUSED, CHARGED, FAILED, OVERDREW = 1, 3, 4, 16, 32

local IS_SHARED = {[CHECK] = true, [VETOED] = true, [PEEK] = true, [CHARGE] = true, [REFUND] = true,
  [UNDO] = true, [constants.RELEASE] = true, [SETTLE] = true, [RENEW] = true}

-- Returns the annex, and where it ends.
local function read(input, start)
  local a, size, has_counter, is_late = {}
  size, has_counter, is_late, a.block_count, a.book_key, a.reservation_key, a.shares_key,
    a.tenant_key, a.slots_key, a.weight, a.tenant, a.reserve_for, a.estimate, a.lag, a.pause_for,
    a.refill, a.forgive_after, start = struct.unpack(ANNEX, input, start)
  a.has_counter, a.is_late = has_counter == 1, is_late == 1
  if size > ANNEX_SIZE then
    a.lengths = {struct.unpack("<" .. string.rep("d", (size - ANNEX_SIZE) / 8), input, start)}
    start = table.remove(a.lengths)
  end
  return a, start
end

local function changed(limit, fields)
  return setmetatable(fields, {__index = limit})
end

-- Returns the use, the units charged, the time, the reason and the wait; nil if it failed.
local function read_answer(answer, limit, cost)
  local flags, retry_after, _, _, remaining, extra, now = struct.unpack(ANSWER, answer)
  if flags == FAILED then
    return nil
  end
  local charged = flags % 64 >= OVERDREW and extra or flags % 8 >= CHARGED and cost or 0
  return limit.burst - remaining, charged, now, flags % CHARGED, retry_after
end

local function run_fairly(run, op, index, limit, cost, details)
  local annex = details.annex
  if annex.weight == 0 or not IS_SHARED[op] then
    return run(op, index, limit, cost, details)
  end
  local used_before, _, _, reason, wait =
    read_answer(transact(PEEK, index, limit, cost, details), limit, 0)
  if not used_before then
    return run(op, index, limit, cost, details)
  end
  local fair = import("fair")
  local shares = fair.open(annex, limit, used_before)
  local refused_for = constants.MAY_DENY[op] and reason ~= PAUSED
    and fair.judge(shares, wait, used_before, cost, op ~= PEEK) or 0
  local answer = run(op, index, refused_for > 0 and changed(limit, {refused_for = refused_for})
    or limit, cost, details)
  local used, change, _, own_reason = read_answer(answer, limit, cost)
  local gives_up = op == VETOED and (own_reason == 0 or annex.is_futile)
    and string.byte(answer) % 64 < OVERDREW
  if used and constants.GIVES_BACK[op] then
    op, change = op == UNDO and constants.RELEASE or op, math.min(used - used_before, 0)
  elseif string.byte(answer) % 64 >= OVERDREW then
    op = CHARGE
  end
  if used then
    fair.close(shares, op, change, details.hold, used, gives_up)
  end
  return answer
end

-- An answer that only tells the figures.
local function measure(index, limit, details, is_expired)
  local answer = details.annex.has_counter and transact(PEEK, index, limit, 0, details)
    or struct.pack(ANSWER, 0, 0, 0, 0, limit.burst, 0, limit.now, 0, 0)
  local flags = string.byte(answer)
  return flags == FAILED and answer
    or struct.pack("<Bd", flags - flags % CHARGED + (is_expired and LIMITED or 0),
      is_expired and constants.NEVER or 0) .. string.sub(answer, 10, 17) .. struct.pack("<d", 0)
      .. string.sub(answer, 26)
end

local function run_reservation(run, op, index, limit, cost, details)
  local reserve = import("reserve")
  local booking = reserve.open(details.annex, limit)
  local found, estimate = reserve.find(booking)
  if found and op == RENEW then
    reserve.renew(booking, found)
  elseif not found and op == SETTLE and details.annex.is_late then
    reserve.settle_early(booking, cost)
  end
  if not found or op == RENEW then
    return measure(index, limit, details, not found)
  end
  limit = changed(limit, {keeps_window = true})
  local units, kept, charged_at, drains_after = reserve.spend(booking, found, cost)
  if cost <= estimate then
    details.charged_at, details.drained_after = charged_at, drains_after
    details.kept, details.returned = kept, estimate - cost
    return run_fairly(run, UNDO, index, limit, units, details)
  end
  reserve.note_charge(booking, cost - estimate)
  local answer = run_fairly(run, CHARGE, index, limit, cost - estimate, details)
  local flags = string.byte(answer)
  return string.char(flags % 8 >= CHARGED and flags - CHARGED or flags) .. string.sub(answer, 2)
end

-- A late charge that finds its reservation was made by the call whose reply was lost.
local function run_booked(run, op, index, limit, cost, details)
  local reserve, annex = import("reserve"), details.annex
  local booking = reserve.open(annex, limit)
  local reserves = annex.reservation_key > 0 and (op == CHECK or op == CHARGE)
  if reserves and annex.is_late and reserve.find(booking) then
    return measure(index, limit, details, false)
  end
  local true_cost = reserves and annex.is_late and reserve.take_early_cost(booking)
  if true_cost then
    reserves, cost = false, math.min(cost, true_cost) + math.max(true_cost - annex.estimate, 0)
  end
  local answer = run_fairly(run, op, index, limit, cost, details)
  local used, charged, now = read_answer(answer, limit, cost)
  if not used then
    return answer
  elseif op == UNDO then
    local found = reserve.find(booking)
    if found then
      reserve.spend(booking, found, 0)
    end
  elseif constants.GIVES_BACK[op] or op == constants.RESET_LATE then
    if used == 0 and annex.has_counter then
      reserve.note_emptied(booking)
    end
  elseif reserves and string.byte(answer) % 8 >= CHARGED then
    local is_past = annex.is_late and not annex.has_counter
    local drains_after = select(3, struct.unpack(ANSWER, answer))
    if annex.is_late and limit.module == "sliding_log" then -- its units are in the newest entry
      now = now + drains_after - limit.period - annex.lag
    end
    reserve.enter(booking, is_past and details.charged_at or math.max(now, 0), drains_after,
      annex.is_late and annex.estimate or cost, is_past and 0 or cost)
  else
    reserve.note_charge(booking, charged)
  end
  return answer
end

return {
  read = read,

  -- `run` is what would answer the claim if it had no annex.
  run = function(run, op, index, limit, cost, details)
    local annex = details.annex
    limit = annex.lengths and changed(limit, {growth = annex}) or limit
    local step = annex.book_key == 0 and run_fairly
      or (op == SETTLE or op == RENEW) and run_reservation or run_booked
    return step(run, op, index, limit, cost, details)
  end,

  -- Ahead of a vote, for a fair claim whose limit gave that answer to a peek. It writes nothing.
  would_refuse = function(answer, limit, cost, annex)
    local fair, used = import("fair"), read_answer(answer, limit, 0)
    return used and fair.judge(fair.open(annex, limit, used), 0, used, cost, false) > 0
  end,
}
