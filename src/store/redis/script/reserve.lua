-- The twin of store/reserve.c. A book and a reservation are blobs, with the fields below.
local import = ...
local blob = import("blob")
local max, min = math.max, math.min

local UNTIL, ERA, TOTAL, FIRST_RUN = 1, 2, 3, 4 -- a run is its start, its end and what it returned
local CHARGED_AT, DRAINS_AFTER, ESTIMATE, CHARGED, ITS_ERA, START = 2, 3, 4, 5, 6, 7
local TRUE_COST = 2 -- of a settlement that came before its reservation, and waits in its place
local MOST_RUNS, MOST_TOTAL = 64, 2 ^ 52

local reserve = {}

local function save_book(self, kept_until)
  self.book[UNTIL] = max(self.book[UNTIL], kept_until or 0)
  blob.save(self.annex.book_key, blob.BOOK, self.limit, self.book)
end

local function keep_reservation(self, found, kept_until)
  found[UNTIL] = kept_until
  blob.save(self.annex.reservation_key, blob.RESERVATION, self.limit, found)
end

function reserve.open(annex, limit)
  return {annex = annex, limit = limit, is_of_bucket = limit.module == "bucket",
    book = blob.load(annex.book_key, blob.BOOK, limit.now, TOTAL, 3)}
end

function reserve.note_emptied(self)
  if self.book then
    self.book = {self.book[UNTIL], max(self.limit.now, self.book[ERA] + 1), 0}
    save_book(self)
  end
end

-- Returns where the charge starts.
local function add_to_total(self, cost)
  if not self.is_of_bucket then
    return 0
  elseif self.book[TOTAL] + cost > MOST_TOTAL then
    reserve.note_emptied(self)
  end
  self.book[TOTAL] = self.book[TOTAL] + cost
  return self.book[TOTAL] - cost
end

local function join(book, place)
  book[place + 1], book[place + 2] = book[place + 4], book[place + 2] + book[place + 5]
  for _ = 1, 3 do
    table.remove(book, place + 3)
  end
end

local function find_nearest(book)
  local nearest, least = FIRST_RUN, 2
  for place = FIRST_RUN, #book - 5, 3 do
    local part = (book[place + 4] - book[place]) / (book[TOTAL] - book[place])
    if part < least then
      nearest, least = place, part
    end
  end
  return nearest
end

local function add_run(book, start, ends, returned)
  local place = #book + 1
  while place > FIRST_RUN and book[place - 3] > start do
    place = place - 3
  end
  if place > FIRST_RUN and book[place - 2] >= start then
    place = place - 3
    book[place + 1], book[place + 2] = max(book[place + 1], ends), book[place + 2] + returned
  else
    table.insert(book, place, returned)
    table.insert(book, place, ends)
    table.insert(book, place, start)
  end
  if book[place + 1] == book[place + 3] then
    join(book, place)
  end
  if #book > TOTAL + 3 * MOST_RUNS then
    join(book, find_nearest(book))
  end
end

local function cost_after(book, found)
  local cost = max(book[TOTAL] - found[START] - found[CHARGED], 0)
  for place = #book - 2, FIRST_RUN, -3 do
    if book[place + 1] <= found[START] then
      break
    end
    cost = max(cost - max(book[place + 2] - max(found[START] - book[place], 0), 0), 0)
  end
  return cost
end

function reserve.enter(self, charged_at, drains_after, estimate, charged)
  local expiry = self.limit.now + self.annex.reserve_for
  self.book = self.book or {0, self.limit.now, 0}
  local start = add_to_total(self, charged)
  save_book(self, expiry)
  keep_reservation(self, {0, charged_at, drains_after, estimate, charged, self.book[ERA], start},
    expiry)
end

function reserve.note_charge(self, cost)
  if self.book and self.is_of_bucket and cost > 0 then
    local start = add_to_total(self, cost)
    add_run(self.book, start, start + cost, 0)
    save_book(self)
  end
end

-- Returns the reservation and its estimate, or nil if it is spent or has run out.
function reserve.find(self)
  local key = self.annex.reservation_key
  local found = key > 0 and blob.load(key, blob.RESERVATION, self.limit.now, START)
  return found, found and found[ESTIMATE]
end

local function find_early(self)
  return blob.load(self.annex.reservation_key, blob.RESERVATION, self.limit.now, TRUE_COST)
end

-- The node that made the reservation without Redis may have yet to write it.
function reserve.settle_early(self, cost)
  if self.annex.reservation_key > 0 and not find_early(self) then
    keep_reservation(self, {0, cost}, self.limit.now + self.annex.reserve_for)
  end
end

function reserve.take_early_cost(self)
  local early = find_early(self)
  if early then
    keep_reservation(self, early, 0)
  end
  return early and min(early[TRUE_COST], MOST_TOTAL / 4)
end

function reserve.renew(self, found)
  local expiry = self.limit.now + self.annex.reserve_for
  keep_reservation(self, found, expiry)
  if self.book then
    save_book(self, expiry)
  end
end

-- Returns the units to take back from the counter, what is kept, and when their charge was made
-- and how long it had to drain.
function reserve.spend(self, found, cost)
  keep_reservation(self, found, 0)
  local book, kept = self.book, 0
  local is_void = not book or book[ERA] ~= found[ITS_ERA]
  local units = is_void and 0 or min(max(found[ESTIMATE] - cost, 0), found[CHARGED])
  if not is_void and self.is_of_bucket and found[CHARGED] > 0 then
    kept = cost_after(book, found)
    add_run(book, found[START], found[START] + found[CHARGED], units)
    save_book(self)
  end
  return units, kept, found[CHARGED_AT], found[DRAINS_AFTER]
end

return reserve
