-- The twin of store/fair.c. A key's shares and a tenant are blobs, with the fields below.
local import = ...
local constants, blob, transact = import("constants"), import("blob"), import("transaction")
local max, min, floor = math.max, math.min, math.floor

local UNTIL, LAPSES_AT, TURN_SINCE, TURN_TENANT, TURN_COST, TURN_SLOTS = 1, 2, 3, 4, 5, 6
local ERA, LEVEL, USED, FIRST_GROUP = 7, 8, 9, 10 -- a group is where it ends, and its weight
local SINCE, ASKED_AT, ITS_ERA, ENDS, ROUNDED, WEIGHT = 2, 3, 4, 5, 6, 7

local SECOND, LEAST_GRACE, SLOT_GRACE, LONGEST, LEAST_WAIT = 1e6, 5e6, 3e6, 400 * 86400e6, 1000
local MOST_BURSTS = 65536

local fair = {}

local function time_of(self, units)
  return min(units * self.limit.period / max(self.limit.count, 1), LONGEST)
end

local function grace_of(self)
  return self.has_slots and SLOT_GRACE or max(time_of(self, self.limit.burst), LEAST_GRACE)
end

local function sum_weights(all)
  local weight = 0
  for place = FIRST_GROUP, #all, 2 do
    weight = weight + all[place + 1]
  end
  return weight
end

local function debt_of(self)
  return self.tenant[ITS_ERA] == self.all[ERA] and max(self.tenant[ENDS] - self.all[LEVEL], 0) or 0
end

-- Returns the slots that the tenant then holds.
local function ask_slots(self, op, cost, hold)
  local widest = setmetatable({count = constants.MAX_USED, burst = constants.MAX_USED,
    refused_for = false}, {__index = self.limit})
  local answer = transact(op, self.annex.slots_key, widest, cost, {extra = 0, hold = hold})
  return constants.MAX_USED - select(5, struct.unpack(constants.ANSWER, answer))
end

local function drain(self, used)
  local all, weight, owed = self.all, 0, 0
  for place = FIRST_GROUP, #all, 2 do
    weight = weight + all[place + 1]
    owed = owed + all[place + 1] * (all[place] - all[LEVEL])
  end
  local drained = max(all[USED] - used, 0, owed - used)
  all[USED] = used
  while #all > USED and drained > 0 do
    local until_next = weight * (all[#all - 1] - all[LEVEL])
    if drained < until_next then
      all[LEVEL] = all[LEVEL] + drained / weight
      break
    end
    drained, weight = drained - until_next, weight - table.remove(all)
    all[LEVEL] = table.remove(all)
  end
  if all[LEVEL] > 0
    and (#all == USED or used == 0 or all[LEVEL] > MOST_BURSTS * max(self.limit.burst, 1)) then
    all[ERA], all[LEVEL] = max(self.limit.now + 1, all[ERA] + 1), 0
    self.all = {unpack(all, 1, USED)}
  end
end

-- `used` is the key's use before the operation.
function fair.open(annex, limit, used)
  local now = limit.now
  local self = {annex = annex, limit = limit, has_slots = annex.slots_key > 0,
    all = blob.load(annex.shares_key, blob.SHARES, now, USED, 2)
      or {0, 0, 0, 0, 0, 0, now + 1, 0, 0},
    tenant = blob.load(annex.tenant_key, blob.TENANT, now, WEIGHT) or {0, 0, 0, 0, 0, 0, 0}}
  drain(self, used)
  return self
end

local function wait_for_share(self, used)
  local debt, burst = debt_of(self), self.limit.burst
  local room = self.annex.reserve_for > 0 and min(burst, 14 * burst - 16 * used)
    or min(burst / 2, 1.5 * burst - 2 * used)
  local excess = debt * sum_weights(self.all) - max(room, 0)
  return excess > 0 and max(time_of(self, max(min(excess, used / 2), 1)), LEAST_WAIT) or 0
end

local function take_turn(self, slots, cost, wait)
  local all, now = self.all, self.limit.now
  local away = max(now - self.tenant[ASKED_AT], 0)
  all[LAPSES_AT] = max(all[TURN_TENANT] == self.annex.tenant and all[LAPSES_AT] or 0,
    now + floor(min(wait, LONGEST) + 1.25 * away + SECOND))
  all[TURN_SINCE], all[TURN_TENANT] = self.tenant[SINCE], self.annex.tenant
  all[TURN_COST], all[TURN_SLOTS] = cost, slots
end

-- `wait` and `used` are what the limit says to a peek.
function fair.judge(self, wait, used, cost, is_check)
  if wait == constants.NEVER or cost == 0 then
    return 0
  end
  local for_share = self.has_slots and 0 or wait_for_share(self, used)
  if for_share > 0 then
    return floor(max(for_share, wait))
  end

  local all, now, own_wait = self.all, self.limit.now, wait
  local since = self.tenant[SINCE] > 0 and self.tenant[SINCE] or now + 1
  local slots = self.has_slots and (wait > 0 or now < all[LAPSES_AT])
    and ask_slots(self, constants.PEEK, 0) / self.annex.weight or 0
  local is_first = now >= all[LAPSES_AT] or all[TURN_TENANT] == self.annex.tenant
    or slots < all[TURN_SLOTS] or slots == all[TURN_SLOTS] and since < all[TURN_SINCE]
  local missing = is_first and 0 or cost + all[TURN_COST] - max(self.limit.burst - used, 0)
  if wait == 0 and missing <= 0 then
    return 0
  elseif self.has_slots then
    wait = wait > 0 and min(wait, SECOND) or SECOND
  elseif missing > 0 then
    wait = max(wait, LEAST_WAIT, time_of(self, min(missing, max(used, cost))))
  end
  if not self.has_slots and missing > used then
    wait = max(wait, min(all[LAPSES_AT] - now, SECOND))
  end
  if is_check and is_first and self.tenant[SINCE] > 0 then
    take_turn(self, slots, cost, wait)
  end
  if is_check then
    self.tenant[SINCE], self.tenant[ASKED_AT], self.has_changed = since, now, true
  end
  return floor(wait) == own_wait and 0 or floor(wait)
end

-- The place of the group that ends there, or else of the first that ends sooner.
local function find_group(all, ends)
  local place = FIRST_GROUP
  while place < #all and all[place] > ends do
    place = place + 2
  end
  return place
end

local function move_debt(self, change)
  local all, tenant, weight = self.all, self.tenant, self.annex.weight
  local debt = (debt_of(self) * tenant[WEIGHT] + change) / weight
  local place = find_group(all, tenant[ROUNDED])
  if tenant[ITS_ERA] == all[ERA] and all[place] == tenant[ROUNDED] then
    all[place + 1] = all[place + 1] - tenant[WEIGHT]
    if all[place + 1] <= 0 then
      table.remove(all, place)
      table.remove(all, place)
    end
  end
  local ends, rounded = all[LEVEL] + debt, 0
  if ends > all[LEVEL] then
    local step = math.ldexp(1, select(2, math.frexp(debt)) - 3)
    rounded = math.ceil(ends / step) * step
    place = find_group(all, rounded)
    if all[place] ~= rounded then
      table.insert(all, place, 0)
      table.insert(all, place, rounded)
    end
    all[place + 1] = all[place + 1] + weight
  end
  self.tenant =
    {0, tenant[SINCE], tenant[ASKED_AT], all[ERA], rounded > 0 and ends or 0, rounded, weight}
  self.has_changed = true
end

local function keep_tenant(self)
  local lasts = self.has_slots and 0 or 2 * time_of(self, debt_of(self) * sum_weights(self.all))
  if self.tenant[SINCE] > 0 or lasts > 0 then
    lasts = lasts + 2 * grace_of(self)
  end
  self.tenant[UNTIL] = self.limit.now + floor(lasts)
  blob.save(self.annex.tenant_key, blob.TENANT, self.limit, self.tenant)
end

-- As an rn_fair_step.
function fair.close(self, op, change, hold, used, gives_up)
  local all = self.all
  if op == constants.CHECK and change > 0 or gives_up then
    self.has_changed = self.has_changed or self.tenant[SINCE] > 0
    self.tenant[SINCE], self.tenant[ASKED_AT] = 0, 0
    if all[TURN_TENANT] == self.annex.tenant then
      all[LAPSES_AT], all[TURN_SINCE], all[TURN_TENANT], all[TURN_COST], all[TURN_SLOTS] =
        0, 0, 0, 0, 0
      if not self.has_slots and change > self.limit.burst / 4 then
        all[LAPSES_AT] = self.limit.now + floor(time_of(self, change))
      end
    end
  end
  if self.has_slots and (change > 0 or op == constants.RELEASE or op == constants.SETTLE
      or op == constants.RENEW) then
    ask_slots(self, op, max(change, 0), hold)
  elseif not self.has_slots and change ~= 0 then
    move_debt(self, change)
  end
  if self.has_changed then
    keep_tenant(self)
  end

  all[USED] = used
  local lasts = #all > USED and 2 * time_of(self, used) + SECOND or 0
  all[UNTIL] = max(all[UNTIL], self.limit.now + floor(lasts), all[LAPSES_AT])
  blob.save(self.annex.shares_key, blob.SHARES, self.limit, all)
end

return fair
