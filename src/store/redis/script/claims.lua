-- Runs any job, one claim after another.
local import = ...
local constants, transact = import("constants"), import("transaction")
local CHECK, VETOED, PEEK = constants.CHECK, constants.VETOED, constants.PEEK
local unpack_struct, input = struct.unpack, ARGV[1]

local CLAIM, DETAILS, SIZED = "<BBIdII", "<dddc16", "<I4c0"
local LIMIT, LIMIT_SIZE, HAS_SHORT_CUT, SHORT_CUT_SIZE = "<BBdddddddddddddddd", 130, 16, 50
local HAS_LEDGER, HAS_MEMO, HAS_ANNEX, PUT_OFF = 2, 4, 8, "\244"

local call = import("call")
local epoch, stored, answers = call.epoch, call.stored, call.answers

local limits, has_holds = {}, false
local limits_text = string.sub(input, unpack_struct("<I", input, 23) + 1) -- at `limits_offset`
local padded = limits_text .. string.rep("\0", LIMIT_SIZE)
for start = 1, #limits_text, LIMIT_SIZE do
  local limit = import("limit")(call.clock, unpack_struct(LIMIT, padded, start))
  limits[#limits + 1], has_holds = limit, has_holds or limit.module == "concurrency"
end

local place_in_run = 0
local vetoed, is_futile, is_repeat = false, false, false -- of the job that is under way

-- Returns the operation, the size, the place of the key, the limit, the cost, the details, and
-- where the next claim starts.
local function read_claim(start)
  local parts, op, limit, cost, size, index, rest = unpack_struct(CLAIM, input, start)
  if parts == 0 then
    return op, size, index, limits[limit], cost, constants.NO_DETAILS, rest
  elseif parts == HAS_SHORT_CUT then
    local _, step = unpack_struct("<II", input, rest)
    return op, size, index + place_in_run * step, limits[limit], cost, constants.NO_DETAILS,
      rest + SHORT_CUT_SIZE
  end
  local extra, charged_at, drained_after, hold, after = unpack_struct(DETAILS, input, rest)
  local details = {extra = extra, charged_at = charged_at, drained_after = drained_after,
    hold = hold}
  if parts % HAS_ANNEX >= HAS_LEDGER then
    details[parts % HAS_ANNEX >= HAS_MEMO and "memo" or "ledger"], after =
      unpack_struct(SIZED, input, after)
  end
  if parts >= HAS_ANNEX then
    details.annex, after = import("annex").read(input, after)
  end
  return op, size, index, limits[limit], cost, details, after
end

-- The twin of algorithm/vote.h. It also notes whether a claim that is not fair denies.
local function is_denied(start, size)
  local has_any_of, any_allows, is_refused = false, false, false
  for _ = 1, size do
    local _, _, index, limit, cost, details, rest = read_claim(start)
    if not limit.shadow and (not details.ledger or import("ledger").level(index, limit, details))
    then
      local answer, denies = transact(PEEK, index, limit, cost, details)
      if details.annex and details.annex.weight > 0 then
        is_refused = is_refused or denies
          or import("annex").would_refuse(answer, limit, cost, details.annex)
      elseif limit.any_of then
        has_any_of, any_allows = true, any_allows or not denies
      elseif denies then
        is_futile = true
        return true
      end
    end
    start = rest
  end
  return is_refused or has_any_of and not any_allows
end

-- Whether a job's keys have so few expired holds that it can run in this call.
local function sweep(start, size)
  for _ = 1, size do
    local op, _, index, limit, _, details, rest = read_claim(start)
    local sweep_key = limit.module == "concurrency" and op ~= constants.RESET
      and import("concurrency").sweep
    local own_key = details.annex and details.annex.slots_key or 0
    if sweep_key and not (sweep_key(index, limit) and (own_key == 0 or sweep_key(own_key, limit)))
    then
      return false
    end
    start = rest
  end
  return true
end

local function run_counter(op, index, limit, cost, details)
  local run = op >= constants.BLOCK and import("mend")
    or limit.overdraws and (op == CHECK or op == VETOED) and import("overdraft") or transact
  return details.ledger and import("ledger").run(run, op, index, limit, cost, details, stored)
    or run(op, index, limit, cost, details, stored)
end

-- Returns the packed answer; where the next claim starts, or nil if the rest is put off; and
-- whether use may have been lowered.
local function run_claim(start)
  local op, size, index, limit, cost, details, rest = read_claim(start)
  is_futile = is_futile and size == 0
  if has_holds and not sweep(start, size) then
    return PUT_OFF, nil, false
  elseif details.memo then
    local function judge()
      return op == VETOED or op == CHECK and is_denied(rest, size - 1)
    end
    local answer
    answer, is_repeat, vetoed = import("memo")(op, index, limit, details, judge, epoch)
    vetoed = vetoed and op == CHECK
    return answer, rest, false
  elseif size > 0 then
    vetoed, is_repeat = size > 1 and op == CHECK and is_denied(start, size), false
  end
  local gives_back = constants.GIVES_BACK[op] or op == constants.RESET_LATE
  if is_repeat or limit.peeks and constants.MAY_DENY[op] then
    op = constants.MAY_DENY[op] and PEEK or constants.REPORT
  elseif vetoed then
    op = VETOED
  end
  if details.annex then
    details.annex.is_futile = is_futile
  end
  return details.annex and import("annex").run(run_counter, op, index, limit, cost, details)
    or run_counter(op, index, limit, cost, details), rest, gives_back
end

-- Runs the job at `start`, or the next of a run of which so many are `done`. Returns the same two
-- for the next job, with no start if the rest is put off, and whether use may have been lowered.
return function(start, done)
  local parts, _, _, _, size = unpack_struct(CLAIM, input, start)
  local rest, gives_back = start, false
  place_in_run = done
  for _ = 1, size do
    local claim_gives_back
    answers[#answers + 1], rest, claim_gives_back = run_claim(rest)
    gives_back = gives_back or claim_gives_back
    if not rest then
      break
    end
  end
  if parts == HAS_SHORT_CUT then
    return start, done + 1, gives_back
  end
  return rest, 0, gives_back
end
