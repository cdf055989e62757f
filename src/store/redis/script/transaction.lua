-- One claim's part in a job: the twin of memory/transaction.c. An algorithm is four functions, and
-- its state is up to five values:
--
--   load(index, mark) -> exists, at, block_end, state...; nil if the value is not ours
--   decide(limit, op, now, cost, details, at, state...) -> retry_after, reset_after, delay,
--     remaining, degraded, changed, state...; nil if it finds damage. It writes nothing.
--     `remaining` is below zero by an overdraft.
--   save(index, mark, lifetime, at, block_end, state...)
--   forget(index)
local import = ...
local constants, lifetime_of = import("constants"), import("lifetime")
local CHECK, VETOED, PEEK = constants.CHECK, constants.VETOED, constants.PEEK
local MAY_DENY = constants.MAY_DENY
local CHARGE, RESET, NEVER = constants.CHARGE, constants.RESET, constants.NEVER
local UNDO, EXACT, pack, max = constants.UNDO, constants.EXACT, struct.pack, math.max
local BLOCK, UNBLOCK = constants.BLOCK, constants.UNBLOCK

-- The answer and its flags, as in wire.h.
local ANSWER = constants.ANSWER
local LIMITED, BLOCKED, CHARGED, DEGRADED, FAILED = 1, 2, 4, 8, 16

local function failure()
  return pack(ANSWER, FAILED, 0, 0, 0, 0, 0, 0, 0, 0), false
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

  local blocked_for, extra = 0, 0
  if block_end > now and limit.block_for > 0 then
    blocked_for = block_end - now
    op = op == CHECK and VETOED or op
  end
  if details.extra > 0 and op == CHECK then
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

  local flags, denies = 0, MAY_DENY[op] and (blocked_for > 0 or retry_after ~= 0)
  if denies then
    flags, extra = blocked_for > 0 and BLOCKED or LIMITED, 0
    if flags == LIMITED and op ~= PEEK and limit.block_for > 0 and retry_after ~= NEVER
      and not limit.starts_no_block then
      blocked_for, block_end, changed = limit.block_for, now + limit.block_for, true
    end
  elseif op == CHECK or op == CHARGE then
    flags = CHARGED
  elseif blocked_for > 0 and (op == UNDO and max(remaining, 0) >= cost
      or op == UNBLOCK and blocked_for <= details.drained_after) then
    blocked_for, block_end, changed = 0, 0, true
  elseif op == BLOCK and blocked_for < limit.block_for then
    blocked_for, block_end, changed = limit.block_for, now + limit.block_for, true
  end

  if changed and (exists or reset_after > 0 or blocked_for > 0) then
    local lasts = block_end - now > reset_after and block_end - now or reset_after
    local lifetime = lifetime_of(now - limit.now + lasts + limit.margin)
    algorithm.save(index, limit.mark, lifetime, at, block_end, a, b, c, d, e)
  end

  if degraded then
    flags = flags + DEGRADED
  end
  return pack(ANSWER, flags, retry_after, reset_after, delay, remaining, extra, now, blocked_for,
    algorithm.tells_previous and new_a or 0), denies
end
