-- Reads a call, as wire.h lays it out, and runs its jobs in order. Redis runs all of this text anew
-- for each call, so a module is run only when something imports it.
--
-- A Redis that is out of memory refuses a script's first write or none, and only the last write is
-- caught here, so a call either completes or changes nothing.
local modules = ...

local imported = {}
local function import(name)
  local module = imported[name]
  if not module then
    module = modules[name](import)
    imported[name] = module
  end
  return module
end

local constants = import("constants")
local CHECK, VETOED, PEEK = constants.CHECK, constants.VETOED, constants.PEEK
local QUICK_CHECKS, NO_DETAILS = constants.QUICK_CHECKS, constants.NO_DETAILS
local unpack_struct, input = struct.unpack, ARGV[1]

local HEADER, LIMIT, CLAIM, DETAILS = "<ddBII", "<BBdddddddddddddddd", "<BIIId", "<dddc16"
local HAS_DETAILS, HAS_LEDGER, HAS_MEMO, PUT_OFF = 16, 32, 64, "\244"
local MODULES = {[0] = "bucket", "bucket", "fixed_window", "sliding_log", "sliding_window",
  "concurrency"}
local LEAKY_BUCKET = 1
local FIRST_MARK = 0x00F5 -- the byte F5, which no UTF-8 text holds, and then the algorithm

-- What a key outlives its use by. Redis counts from its own reading of the clock, which may be a
-- little before ours, and a virtual clock may stand still.
local MARGIN_US, VIRTUAL_MARGIN_US = 1e5, 86400e6

local EPOCH_SIZE, EPOCH_RENEWAL_US = 72, 10e6

local time = redis.call("TIME")
local clock = time[1] * 1e6 + time[2]
local deadline, expected, doubts, record_count, limit_count, position = unpack_struct(HEADER, input)
if clock > deadline then
  return "late"
end

-- See epoch.lua.
local epoch, renewed, stored = 0, 0, nil
if expected >= 0 then
  stored = redis.call("MGET", KEYS[#KEYS])[1]
  if stored and #stored == EPOCH_SIZE then
    epoch, renewed = unpack_struct("<dd", stored)
  end
  local is_sound = epoch >= 1 and epoch < 2 ^ 32
  if doubts == 1 or not is_sound then
    stored = import("epoch").verify(is_sound and stored or nil, clock, expected == epoch)
    epoch, renewed = unpack_struct("<dd", stored)
  end
end
local head = struct.pack("<dd", clock, epoch)
if expected > 0 and epoch ~= expected then
  return head
end

local function new_limit(algorithm, flags, now, count, burst, period, longest_wait, max_delay,
                         hold_for, block_for, span, reach, degrade_high, degrade_low, window_start,
                         window_end, next_window_end, own, rest)
  return {
    module = MODULES[algorithm], mark = FIRST_MARK + 256 * algorithm,
    queues = algorithm == LEAKY_BUCKET,
    shadow = flags % 2 >= 1, degrades = flags % 4 >= 2, delay_bounds_queue = flags % 8 >= 4,
    any_of = flags % 16 >= 8, peeks = flags % 32 >= 16, starts_no_block = flags % 64 >= 32,
    overdraws = flags >= 64, overdraws_for_any = flags >= 128,
    is_virtual = now >= 0, now = now >= 0 and now or clock,
    margin = now >= 0 and VIRTUAL_MARGIN_US or MARGIN_US,
    count = count, burst = burst, period = period, longest_wait = longest_wait,
    max_delay = max_delay, hold_for = hold_for, block_for = block_for, span = span, reach = reach,
    degrade_high = degrade_high, degrade_low = degrade_low,
    window_start = window_start, window_end = window_end, next_window_end = next_window_end,
    own = own,
  }, rest
end

local limits, has_holds = {}, false
for index = 1, limit_count do
  limits[index], position = new_limit(unpack_struct(LIMIT, input, position))
  has_holds = has_holds or limits[index].module == "concurrency"
end

-- Returns the operation, the size, the place of the key, the limit, the cost, the details, and
-- where the next claim starts.
local function read_claim(start)
  local op, size, index, limit, cost, rest = unpack_struct(CLAIM, input, start)
  if op < HAS_DETAILS then
    return op, size, index, limits[limit], cost, NO_DETAILS, rest
  end
  local extra, charged_at, drained_after, hold, after = unpack_struct(DETAILS, input, rest)
  local details = {extra = extra, charged_at = charged_at, drained_after = drained_after,
    hold = hold}
  if op >= HAS_LEDGER then
    details[op >= HAS_MEMO and "memo" or "ledger"], after = unpack_struct("<I4c0", input, after)
  end
  return op % HAS_DETAILS, size, index, limits[limit], cost, details, after
end

local transact, check_quickly

-- The twin of algorithm/vote.h.
local function is_denied(start, size)
  local has_any_of, any_allows = false, false
  for _ = 1, size do
    local _, _, index, limit, cost, details, rest = read_claim(start)
    if not limit.shadow and (not details.ledger or import("ledger").level(index, limit, details))
    then
      local _, denies = transact(PEEK, index, limit, cost, details)
      if limit.any_of then
        has_any_of, any_allows = true, any_allows or not denies
      elseif denies then
        return true
      end
    end
    start = rest
  end
  return has_any_of and not any_allows
end

-- Whether a job's keys have so few expired holds that it can run in this call.
local function sweep(start, size)
  for _ = 1, size do
    local op, _, index, limit, _, _, rest = read_claim(start)
    if limit.module == "concurrency" and op ~= constants.RESET
      and not import("concurrency").sweep(index, limit) then
      return false
    end
    start = rest
  end
  return true
end

local record = import("record")
record.fetch(record_count)

local answers, vetoed, is_repeat = {head}, false, false
while position <= #input do
  local op, size, index, limit, cost, details, rest = read_claim(position)
  if op == QUICK_CHECKS then
    check_quickly = check_quickly or import("quick_check")
    check_quickly(index, index + size - 1, limit, cost, clock, answers)
  elseif has_holds and not sweep(position, size) then
    answers[#answers + 1] = PUT_OFF
    break
  elseif details.memo then
    transact = transact or import("transaction")
    local function judge()
      return op == VETOED or op == CHECK and is_denied(rest, size - 1)
    end
    answers[#answers + 1], is_repeat, vetoed = import("memo")(op, index, limit, details, judge,
      epoch)
    vetoed = vetoed and op == CHECK
  else
    transact = transact or import("transaction")
    if size > 0 then
      vetoed, is_repeat = size > 1 and op == CHECK and is_denied(position, size), false
    end
    if constants.GIVES_BACK[op] or op == constants.RESET_LATE then
      renewed = 0
    end
    if is_repeat or limit.peeks and constants.MAY_DENY[op] then
      op = constants.MAY_DENY[op] and PEEK or constants.REPORT
    elseif vetoed then
      op = VETOED
    end
    local run = op >= constants.BLOCK and import("mend")
      or limit.overdraws and (op == CHECK or op == VETOED) and import("overdraft") or transact
    answers[#answers + 1] = details.ledger
      and import("ledger").run(run, op, index, limit, cost, details, stored)
      or run(op, index, limit, cost, details, stored)
  end
  position = rest
end

record.flush(record_count)
if stored and clock - renewed > EPOCH_RENEWAL_US then
  redis.pcall("SET", KEYS[#KEYS], struct.pack("<dd", epoch, clock) .. string.sub(stored, 17),
    "EX", constants.EPOCH_LIFETIME)
end
return table.concat(answers)
