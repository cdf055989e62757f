-- The operations are numbered as in wire.h.
return {
  CHECK = 0,
  VETOED = 1, -- a check that is denied for some other cause, so must not charge
  PEEK = 2,
  CHARGE = 3,
  REFUND = 4,
  UNDO = 5,
  RELEASE = 6,
  RESET = 7,
  REPORT = 8,
  SETTLE = 10,
  RENEW = 11,
  PAUSE = 12,
  BLOCK = 13, -- these five are in mend.lua
  PUT_BACK = 14,
  ADD_HOLD = 15,
  NAME_HOLD = 16,
  RESET_LATE = 17,
  UNBLOCK = 18, -- only from there
  RESUME = 19, -- only from transaction.lua

  MAY_DENY = {[0] = true, true, true}, -- CHECK, VETOED and PEEK
  GIVES_BACK = {[4] = true, [5] = true, [6] = true, [7] = true, [10] = true}, -- 4 is REFUND

  ANSWER = "<Bdddddddd", -- rn_wire_answer
  NO_DETAILS = {extra = 0},

  NEVER = -1,
  MAX_USED = 2e15,
  EXACT = 2 ^ 53, -- Lua holds every whole number up to this one
  WORD = 2 ^ 52, -- and so the sum of any two below this one
}
