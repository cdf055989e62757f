-- The twin of store/ledger.c and store/memory/extras.c. The counter is a record here, so the ledger
-- mirrors it by copying, and follows what it gained or lost.
local import = ...
local constants, record, periods = import("constants"), import("record"), import("periods")
local fixed_window, transact = import("fixed_window"), import("transaction")
local CHECK, CHARGE, REFUND = constants.CHECK, constants.CHARGE, constants.REFUND
local UNDO, REPORT, NO_DETAILS = constants.UNDO, constants.REPORT, constants.NO_DETAILS
local max, min = math.max, math.min

local TERMS = "<BBIIc16dddddddddddd" -- rn_wire_ledger, up to its shares
local SHARE, SHARE_SIZE, SHARE_COUNT = "<Id", 12, 8
local FOLLOW, IMPORT, CONFIRM, RENEW = 0, 2, 3, 4
local CHARGED, FAILED, DUE, NEWS = 4, 16, 64, 128
local RESETS = {[constants.RESET] = true, [constants.RESET_LATE] = true}

local function read_terms(text)
  local t = {}
  local has_label, start
  t.action, has_label, t.key, t.index, t.digest, t.keep, t.limit, t.window_start, t.window_end,
    t.start, t.ends, t.first_start, t.last, t.total, t.reached, t.confirmed, t.used, start =
    struct.unpack(TERMS, text)
  t.text, t.shares_start = text, start
  t.label = has_label == 1 and string.sub(text, start + SHARE_COUNT * SHARE_SIZE) or nil
  return t
end

local function share_reached(terms, used)
  local reached = 0
  for place = 0, SHARE_COUNT - 1 do
    local share, units = struct.unpack(SHARE, terms.text, terms.shares_start + place * SHARE_SIZE)
    if share == 0 or used < units then
      break
    end
    reached = share
  end
  return reached
end

local function use_of(limit, at, used, ends)
  local _, _, _, remaining = fixed_window.decide(limit, REPORT, max(limit.now, at), 0, NO_DETAILS,
    at, used, ends, 0)
  return remaining and limit.burst - remaining or 0
end

-- Returns the use, and the state.
local function read_counter(index, limit)
  local exists, at, _, used, ends = record.load(index, limit.mark)
  if not exists then
    return 0, 0, 0, 0
  end
  return use_of(limit, at, used, ends), at, used, ends
end

-- Returns the counter's use once it is no lower than the ledger's, and the ledger's.
local function level(ledger, index, limit)
  local mirrored, counted = use_of(limit, ledger.at, ledger.used, ledger.ends),
    read_counter(index, limit)
  if mirrored > counted then
    transact(CHARGE, index, limit, mirrored - counted, NO_DETAILS)
  end
  return max(counted, mirrored), mirrored
end

local function add_to_total(period, change)
  period.total = min(max(period.total + change, 0), constants.MAX_USED)
end

-- Returns whether an event has become due.
local function reach(ledger, period, share, now)
  if share <= period.reached then
    return false
  end
  period.due_since = period.reached == period.confirmed and now or period.due_since
  ledger.has_events, period.reached = true, share
  return true
end

-- What the counter holds says nothing of a window that has ended.
local function share_of_period(terms, period, counted, now)
  return share_reached(terms, now >= period.ends and period.total or counted)
end

local function take_back(ledger, terms, cost, time, counted, now)
  local period = periods.find(ledger, 0, 0, time)
  if period then
    add_to_total(period, -cost)
  end
  if period and terms.limit >= 0 then
    local reached = min(max(share_of_period(terms, period, counted, now), period.confirmed),
      period.reached)
    ledger.has_events, period.reached = reached ~= period.reached, reached
  end
end

-- Returns whether an event has become due.
local function follow(ledger, terms, limit, time, change, is_charged, counted)
  local start, ends, moves = terms.window_start, terms.window_end,
    limit.own >= 0 and not limit.keeps_window
  if ends > 0 then -- the write comes late
    time, moves = min(max(time, start), ends - 1), moves and terms.action == FOLLOW and change > 0
  else
    ends, start = fixed_window.window_at(limit, time, ledger.ends)
  end
  local period = ends and periods.find(ledger, start, ends, time, moves, change > 0, terms.limit)
  if not period or change == 0 and not is_charged and period.limit == terms.limit then
    return false
  end
  add_to_total(period, change)
  period.limit = terms.limit
  period.last = (change ~= 0 or is_charged) and max(time, period.last) or period.last
  return reach(ledger, period, share_of_period(terms, period, counted, limit.now), limit.now)
end

local function note_confirmed(ledger, period, terms)
  ledger.has_events = ledger.has_events or terms.confirmed > period.confirmed
  period.confirmed = max(period.confirmed, terms.confirmed)
  period.reached = max(period.reached, period.confirmed)
end

local function find_imported(ledger, terms, last)
  for place = 1, #ledger.list do
    local period = periods.at(ledger, place)
    if period.imported_at > 0 and period.first_start == terms.first_start then
      return period
    end
  end
  return periods.find(ledger, terms.start, terms.ends, last, false, true, terms.limit)
end

local function reshape(ledger, period, terms)
  local place = #ledger.list
  while ledger.list[place] ~= period do
    place = place - 1
  end
  local before, after = periods.at(ledger, place - 1), periods.at(ledger, place + 1)
  local start = max(terms.start, before and before.ends or 0)
  local ends = after and min(terms.ends, after.start) or terms.ends
  if start <= period.last and period.last < ends then
    ledger.has_moved, period.start, period.ends = true, start, ends
  end
end

-- Returns whether an event has become due.
local function import_period(ledger, terms, now)
  local last = min(max(terms.last, terms.start), terms.ends - 1)
  local period = find_imported(ledger, terms, last)
  if max(last, 1) < period.imported_at then
    return false
  elseif period.imported_at == 0 and period.reached == period.confirmed then
    period.first_start = terms.first_start
  end
  period.last = max(period.last, last)
  reshape(ledger, period, terms)
  local added = terms.total - period.imported
  period.imported, period.imported_at = terms.total, max(last, 1)
  add_to_total(period, added)
  note_confirmed(ledger, period, terms)
  if now < period.ends and terms.used > 0 and added > 0 then
    if now >= ledger.ends or ledger.used == 0 or ledger.at < period.start then
      ledger.at, ledger.ends, ledger.used = min(period.last, now), period.ends, 0
    end
    ledger.used = min(ledger.used + min(added, terms.used), constants.MAX_USED)
  end
  return reach(ledger, period, terms.reached, now)
end

local function confirm(ledger, terms)
  for place = 1, #ledger.list do
    if periods.at(ledger, place).first_start == terms.first_start then
      note_confirmed(ledger, periods.at(ledger, place), terms)
    end
  end
end

-- `run` is what would answer the claim if it had no ledger.
local function run_with_ledger(run, op, index, limit, cost, details, stored)
  local terms = read_terms(details.ledger)
  local ledger, now = periods.load(terms.key), limit.now
  local is_charged, counted = op == CHECK or op == CHARGE, 0
  local change, answer
  local only_measures = op == constants.PEEK or op == REPORT or op == constants.PAUSE
  if terms.action == FOLLOW then
    local before, mirrored = level(ledger, index, limit)
    answer = run(op, index, limit, cost, details, stored)
    if string.byte(answer) == FAILED or only_measures then
      return answer
    end
    counted, ledger.at, ledger.used, ledger.ends = read_counter(index, limit)
    now = op == constants.PUT_BACK and ledger.at or max(now, ledger.at)
    is_charged = string.byte(answer) % 8 >= CHARGED
    change = ((op == UNDO or RESETS[op]) and before or op == REFUND and before - cost or counted)
      - mirrored
    change = op == constants.RESET_LATE and 0 or change
  else
    answer = struct.pack(constants.ANSWER, is_charged and CHARGED or 0, 0, 0, 0, limit.burst, 0,
      now, 0, 0)
    change = is_charged and cost or op == REFUND and -cost or 0
  end

  local has_news = false
  if terms.action == IMPORT then
    has_news = import_period(ledger, terms, now)
  elseif terms.action == CONFIRM then
    confirm(ledger, terms)
  elseif only_measures then
    return answer
  elseif terms.action ~= RENEW then
    if op == UNDO then
      take_back(ledger, terms, details.returned or cost, details.charged_at, counted, now)
    end
    has_news = follow(ledger, terms, limit, now, change, is_charged, counted)
  end
  local flags = (periods.save(ledger, terms, limit) and DUE or 0) + (has_news and NEWS or 0)
  return string.char(string.byte(answer) + flags) .. string.sub(answer, 2)
end

return {
  run = run_with_ledger,

  -- Ahead of a vote. Returns whether the claim's counter has a say.
  level = function(index, limit, details)
    local terms = read_terms(details.ledger)
    return terms.action == FOLLOW and level(periods.load(terms.key), index, limit) ~= nil
  end,
}
