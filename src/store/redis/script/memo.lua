-- The twin of store/memo.c, in a Redis string: a mark, and then for each entry its operation, its
-- variant, its expiry, the end of its delay, and its hold. While an entry is pending, its delay
-- ends at minus the time of its claim.
local import = ...
local constants, record, lifetime_of = import("constants"), import("record"), import("lifetime")

local MARK, ENTRY, ENTRY_SIZE, MOST_ENTRIES = "\245\7", "<Bc8ddc16", 41, 32
local TERMS, RECALL = "<BBc8ddc16I", "<BBBdc16" -- rn_wire_memo and rn_wire_recall
local CLAIM, CONFIRM, SPEND, ADOPT = 1, 2, 3, 4
local CHECK, REFUND = 0, 3 -- as in ration.h

-- A claim that has been pending for so long lost its node, which may have charged.
local PENDING_US = 2e6

local function load(index, now)
  local value, entries = record.values[index] or MARK, {}
  if string.sub(value, 1, 2) == MARK and (#value - 2) % ENTRY_SIZE == 0 then
    for start = 3, #value, ENTRY_SIZE do
      local op, variant, expiry, delay_end, hold = struct.unpack(ENTRY, value, start)
      if expiry > now and expiry < constants.EXACT then
        entries[#entries + 1] = {op = op, variant = variant, expiry = expiry, delay_end = delay_end,
          hold = hold}
      end
    end
  end
  return entries
end

local function save(index, limit, entries, is_gone)
  local parts, latest = {MARK}, 0
  for place = math.max(#entries - MOST_ENTRIES, 0) + 1, #entries do
    local entry = entries[place]
    if not is_gone(entry) then
      latest = math.max(latest, entry.expiry)
      parts[#parts + 1] = struct.pack(ENTRY, entry.op, entry.variant, entry.expiry, entry.delay_end,
        entry.hold)
    end
  end
  if latest > 0 then
    record.values[index] = table.concat(parts)
    record.lifetimes[index] = lifetime_of(latest - limit.now + limit.margin)
  elseif record.values[index] then
    record.forget(index)
  end
end

-- `judge` says whether the job is denied. Returns the packed answer, whether the job is a repeat,
-- and whether it is denied.
return function(job_op, index, limit, details, judge, epoch)
  local action, op, variant, life, delay, adopted, its_epoch = struct.unpack(TERMS, details.memo)
  if action <= CLAIM and its_epoch > 0 and its_epoch ~= epoch then
    action = ADOPT -- the node had it written here, and data may have been lost since
  end
  local now = limit.now
  local entries, found = load(index, now), nil
  for _, entry in ipairs(entries) do
    found = entry.op == op and entry.variant == variant and entry or found
  end

  if job_op == constants.UNDO or action == SPEND or action == CONFIRM then
    if found and action == CONFIRM then
      found.delay_end = now + delay
    end
    save(index, limit, entries, function(entry)
      return job_op == constants.UNDO and entry == found
        or action == SPEND and entry.op == CHECK and entry.hold == details.hold
    end)
    return struct.pack(RECALL, 0, 0, 0, 0, adopted), false, false
  elseif found then
    local is_pending = found.delay_end < 0 and now + found.delay_end < PENDING_US
    return struct.pack(RECALL, 0, 1, is_pending and 1 or 0, math.max(found.delay_end - now, 0),
      found.hold), true, false
  elseif action ~= ADOPT and judge() then
    return struct.pack(RECALL, 0, 0, 0, 0, adopted), false, true
  end

  local is_adopted = action == ADOPT
  local added = {op = op, variant = variant, expiry = now + life,
    delay_end = action == CLAIM and -1 - now or is_adopted and now + delay or 0,
    hold = is_adopted and adopted or details.hold}
  entries[#entries + 1] = added
  save(index, limit, entries, function(entry)
    return op == REFUND and entry.op == CHECK
  end)
  return struct.pack(RECALL, is_adopted and 0 or 1, is_adopted and 1 or 0, 0, delay, added.hold),
    is_adopted, false
end
