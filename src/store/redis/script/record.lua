-- State of a fixed size, in a Redis string: a mark, the time of the last change, four numbers, and
-- the end of a block if there was one. A bucket in a period of its own always has that end, and
-- then the period. A key that is paused or counts its blocks has both, or 0, and then the rest of a
-- table of block.lua.
-- An index is a place in KEYS, where these keys come first. jobs.lua writes those that change.
local import = ...
local EXACT = import("constants").EXACT
local KEYS, call, pack, unpack_struct = KEYS, redis.call, struct.pack, struct.unpack

local PLAIN, PLAIN_SIZE = "<Hddddd", 42
local BLOCKED, BLOCKED_SIZE = "<Hdddddd", 50
local OWN_PERIOD, OWN_PERIOD_SIZE = "<Hddddddd", 58
local CLOSED_SIZE = 90

-- Added to the mark of a bucket whose debt needs one word. The place of the other then holds a time
-- until which the key is sure to live.
local DATED = 0x8000

local FIRST_MARK = 0x00F5 -- the byte F5, which no UTF-8 text holds, and then the algorithm

-- What a key outlives its use by. Redis counts from its own reading of the clock, which may be a
-- little before ours, and a virtual clock may stand still.
local MARGIN_US, VIRTUAL_MARGIN_US = 1e5, 86400e6

local values, lifetimes = import("call").values, import("call").lifetimes

local record = {values = values, lifetimes = lifetimes}

-- Returns the mark, the time and the margin of a limit's keys. `now` is a virtual time, or -1.
function record.terms_of(algorithm, now, clock)
  if now >= 0 then
    return FIRST_MARK + 256 * algorithm, now, VIRTUAL_MARGIN_US
  end
  return FIRST_MARK + 256 * algorithm, clock, MARGIN_US
end

function record.load(index, mark)
  local value = values[index]
  if not value then
    return false, 0, 0, 0, 0, 0, 0
  end
  local size = #value
  local layout = size == PLAIN_SIZE and PLAIN or size == BLOCKED_SIZE and BLOCKED
    or (size == OWN_PERIOD_SIZE or size == CLOSED_SIZE) and OWN_PERIOD
  if not layout then
    return nil
  end
  local found, at, a, b, c, d, block_end, period = unpack_struct(layout, value)
  if size == PLAIN_SIZE then
    block_end = 0
  end
  if size < OWN_PERIOD_SIZE or size == CLOSED_SIZE and period == 0 then
    period = nil
  elseif not (period >= 1 and period < EXACT) then
    return nil
  end
  if found == mark + DATED and a >= 0 and a < EXACT then
    found, a = mark, 0
  end
  if found == mark and at >= 0 and at < EXACT and block_end >= 0 and block_end < EXACT
    and a >= 0 and a <= 2e15 and b >= 0 and b < EXACT and c >= 0 and c < EXACT
    and d >= 0 and d < EXACT then
    if size == CLOSED_SIZE then
      block_end = import("block").unpack(block_end, value, OWN_PERIOD_SIZE + 1)
    end
    return block_end and true, at, block_end, a, b, c, d, period
  end
end

function record.save(index, mark, lifetime, at, block_end, a, b, c, d, period)
  if type(block_end) == "table" then
    values[index] = pack(OWN_PERIOD, mark, at, a, b, c, d, block_end.ends, period or 0)
      .. import("block").pack(block_end)
  else
    local layout = period and OWN_PERIOD or block_end == 0 and PLAIN or BLOCKED
    values[index] = pack(layout, mark, at, a, b, c, d, block_end, period)
  end
  lifetimes[index] = lifetime
end

function record.forget(index)
  call("DEL", KEYS[index])
  values[index], lifetimes[index] = false, nil
end

return record
