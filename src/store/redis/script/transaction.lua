-- One claim's part in a job: the twin of memory/transaction.c. An algorithm is four functions, and
-- its state is up to five values:
--
--   load(index, mark) -> exists, at, block_end, state...; nil if the value is not ours
--   decide(limit, op, now, cost, details, at, state...) -> retry_after, reset_after, delay,
--     remaining, degraded, changed, state...; nil if it finds damage. It writes nothing.
--     `remaining` is below zero by an overdraft, and `delay` is -1 if the hold was there.
--   save(index, mark, lifetime, at, block_end, state...)
--   forget(index)
--
-- A limit may have a `growth`, which is an annex, and a wait that it is `refused_for`. The details
-- of an undo that settles say what is `kept`.
local import = ...
local constants, lifetime_of = import("constants"), import("lifetime")
local CHECK, VETOED, PEEK = constants.CHECK, constants.VETOED, constants.PEEK
local MAY_DENY = constants.MAY_DENY
local CHARGE, RESET, NEVER = constants.CHARGE, constants.RESET, constants.NEVER
local UNDO, EXACT, pack, max = constants.UNDO, constants.EXACT, struct.pack, math.max
local BLOCK, UNBLOCK, PAUSE = constants.BLOCK, constants.UNBLOCK, constants.PAUSE
local SETTLE, RENEW = constants.SETTLE, constants.RENEW

-- The answer and its flags, as in wire.h.
local ANSWER, POSTSCRIPT, POSTSCRIPT_MARK = constants.ANSWER, "<BBdddd", 0xF3
local LIMITED, BLOCKED, PAUSED, CHARGED, DEGRADED, FAILED = 1, 2, 3, 4, 8, 16

local function failure()
  return pack(ANSWER, FAILED, 0, 0, 0, 0, 0, 0, 0, 0), false
end

local function postscript(block, now, refused_for)
  block = block or import("block").new()
  return pack(POSTSCRIPT, POSTSCRIPT_MARK, now < block.forgiven_at and block.count or 0,
    max(block.forgiven_at - now, 0), max(block.pause_end - now, 0), block.refill, refused_for or 0)
end

-- Returns the packed answer, and whether this claim denies.
-- It fails at a time, from the year 2253 on, after which an end to be stored would not be exact.
return function(op, index, limit, cost, details)
  local algorithm = import(limit.module)
  if op == RESET then
    algorithm.forget(index)
  end
  local exists, at, block_end, a, b, c, d, e = algorithm.load(index, limit.mark)
  if exists == nil then
    return failure()
  end
  local now = at > limit.now and at or limit.now
  if now + limit.reach >= EXACT then
    return failure()
  end

  local block, is_paused = type(block_end) == "table" and block_end, false
  local is_refilling, has_resumed = false, false
  if block then
    block_end, is_paused = block.ends, now < block.pause_end
    is_refilling = not is_paused and now < block.pause_end + block.refill
  end
  if is_refilling and limit.count > 0 then
    -- The limit of a late write has no size, so its annex says how long the key's takes to fill.
    local refill = limit.burst < constants.MAX_USED / 2 and block.refill
      or details.annex and details.annex.is_late and details.annex.refill or 0
    local resumed =
      {algorithm.decide(limit, constants.RESUME, now, refill, block, at, a, b, c, d, e)}
    if resumed[6] then
      at, has_resumed, a, b, c, d, e = now, op ~= PEEK, unpack(resumed, 7, 11)
    end
  end
  if is_refilling and details.kept and details.charged_at < block.pause_end then
    cost = 0
  end

  local blocked_for, extra, refused_for = 0, 0, limit.refused_for
  if block_end > now and limit.block_for > 0 then
    blocked_for = block_end - now
  end
  local is_closed = blocked_for > 0 or is_paused or refused_for
  if op == CHECK and is_closed then
    op = VETOED
  elseif op == CHECK and details.extra > 0 then
    local _, _, _, room = algorithm.decide(limit, PEEK, now, cost, details, at, a, b, c, d, e)
    extra = max(math.min(details.extra, (room or 0) - cost), 0)
  end

  local retry_after, reset_after, delay, remaining, degraded, changed, new_a, new_b, new_c, new_d,
    new_e = algorithm.decide(limit, op, now, cost + extra, details, at, a, b, c, d, e)
  if not retry_after then
    return failure()
  end
  if changed then
    at, a, b, c, d, e = now, new_a, new_b, new_c, new_d, new_e
  end

  local flags, denies = 0, MAY_DENY[op] and (retry_after ~= 0 or is_closed and true)
  if denies then
    flags, extra = blocked_for > 0 and BLOCKED or is_paused and PAUSED or LIMITED, 0
    if flags == LIMITED and op ~= PEEK and limit.block_for > 0 and retry_after ~= NEVER
      and not limit.starts_no_block and not is_refilling then
      block = block or limit.growth and import("block").new()
      blocked_for = limit.growth and import("block").grow(block, limit.growth, now)
        or limit.block_for
      block_end, changed = now + blocked_for, true
    end
  elseif op == CHECK or op == CHARGE then
    flags = CHARGED
  elseif (op == SETTLE or op == RENEW) and delay == 0 then
    flags, retry_after = LIMITED, NEVER
  elseif blocked_for > 0 and (op == UNDO and max(remaining, 0) >= cost and not details.kept
      or op == UNBLOCK and blocked_for <= details.drained_after) then
    blocked_for, block_end, changed = 0, 0, true
    if block then
      import("block").shrink(block)
    end
  elseif op == BLOCK and blocked_for < limit.block_for then
    blocked_for, block_end, changed = limit.block_for, now + limit.block_for, true
  end
  if (op == PAUSE or op == BLOCK) and details.annex then
    block, changed = block or import("block").new(), true
    import("block").merge(block, details.annex, now)
  elseif op == UNBLOCK and block and blocked_for == 0 then
    import("block").forgive(block, now + details.drained_after)
    changed = true
  end

  local kept_until = block and import("block").kept_until(block) or 0
  if block and kept_until <= now and (changed or not limit.is_virtual and op ~= PEEK) then
    block, changed = nil, true
  end
  kept_until = kept_until > block_end and kept_until or block_end
  if (changed or has_resumed) and (exists or reset_after > 0 or kept_until > now) then
    local lasts = kept_until - now > reset_after and kept_until - now or reset_after
    local lifetime = lifetime_of(now - limit.now + lasts + limit.margin)
    if block then
      block.ends = block_end
    end
    algorithm.save(index, limit.mark, lifetime, at, block or block_end, a, b, c, d, e)
  end

  if degraded then
    flags = flags + DEGRADED
  end
  local answer = pack(ANSWER, flags, retry_after, reset_after, delay, remaining, extra, now,
    blocked_for, algorithm.tells_previous and new_a or 0)
  if block or refused_for then
    answer = answer .. postscript(block, now, denies and refused_for)
  end
  return answer, denies
end
