-- A check that is charged even if it is denied: the twin of algorithm/overdraft.h, and of
-- `overdraw` in memory/transaction.c. The `extra` of its details is the ceiling.
local import = ...
local constants, transact = import("constants"), import("transaction")
local VETOED, PEEK, CHARGE = constants.VETOED, constants.PEEK, constants.CHARGE
local ANSWER, NO_DETAILS = constants.ANSWER, constants.NO_DETAILS

-- The flags and the fields of an answer, as in wire.h.
local CHARGED, DEGRADED, FAILED, OVERDREW = 4, 8, 16, 32
local FLAGS, REMAINING, EXTRA = 1, 5, 6

local function ask(op, index, limit, cost)
  local answer, denies = transact(op, index, limit, cost, NO_DETAILS)
  return {struct.unpack(ANSWER, answer)}, denies, answer
end

return function(op, index, limit, cost, details)
  local answer, denies, packed = ask(op, index, limit, cost)
  if answer[FLAGS] == FAILED or not (denies or op == VETOED and limit.overdraws_for_any) then
    return packed
  end
  local reason = answer[FLAGS] % CHARGED

  local raised = setmetatable({burst = details.extra, span = 3 * limit.span}, {__index = limit})
  local units = math.min(cost, math.max(ask(PEEK, index, raised, 0)[REMAINING], 0))
  if units > 0 then
    answer = ask(CHARGE, index, limit, units)
    answer = denies and ask(PEEK, index, limit, cost) or answer
  end
  if answer[FLAGS] == FAILED then
    return packed
  end
  answer[FLAGS] = reason + OVERDREW + (answer[FLAGS] >= DEGRADED and DEGRADED or 0)
  answer[EXTRA] = units
  return struct.pack(ANSWER, unpack(answer)) .. string.sub(packed, struct.size(ANSWER) + 1)
end
