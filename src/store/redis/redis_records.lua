-- A collection of records. KEYS[1] is the truth: a hash from each id to "EXPIRY_MS TEXT", with a
-- field "version" that changes whenever another does. KEYS[2] is a list of the latest changes, each
-- "VERSION ID", with the version that the change replaced.
--
-- A version written here is "NUMBER-HASH". The number counts up from the last version of another
-- form, such as Ration 1.0 writes without logging. So the numbers say how far back in the list a
-- reader's next change lies, and it is there only if that entry names the reader's version. Any gap
-- fails that test: an unlogged write, a trimmed or lost list, an emptied Redis, and a failover to a
-- replica that was behind. The reader then loads the hash in full, a page a call.
--
-- KEYS[3] is "EPOCH COUNT VERSION", and lives as long as the hash. The count rises with each
-- version that this script sees. A reader that knows another epoch, or a higher count, may know
-- lost changes. An epoch ends with the start of the server's id, as another server may have less.
--
-- A record that was put back has "0" before its expiry, and a removal that was has "-". Ration 1.0
-- reads the first as any other, and passes over the second.
--
-- ARGV is the channel that is told of changes, and then "get" ID, "put" ID LIFETIME_MS TEXT,
-- "remove" ID, "changes" VERSION EPOCH, "scrub", "put all" and for each record ID LIFETIME_MS TEXT,
-- with an empty lifetime for a removal, or "put back" and for each record ID LIFETIME_MS
-- MARKED_TEXT and "" or "=REPLACED_TEXT". A reply is a run of items: a number, the sizes of two
-- texts, and the texts. A record is the milliseconds that it has left, or 0 if it is gone, its id,
-- and its text behind a mark of one byte. Changes start with flags, the next version and the epoch
-- with its count.
local channel = table.remove(ARGV, 1)
local hash, log, epoch_key, action = KEYS[1], KEYS[2], KEYS[3], ARGV[1]

local PAGE, SWEPT_PER_CHANGE = 256, 8
local FEWEST_CHANGES_KEPT, MOST_CHANGES_KEPT = 1000, 100000
local STARTS_OVER, HAS_MORE, HAS_LOST = 1, 2, 4

local version = redis.call("HGET", hash, "version") or "none"
if action == "changes" and ARGV[2] == version then
  return ""
end

local time = redis.call("TIME")
local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)

local function number_of(some_version)
  return tonumber(string.match(some_version, "^(%d+)%-")) or 0
end

-- An id must not take the field of the version.
local function field_of(id)
  return string.find(id, "^version") and id .. "+" or id
end

local function id_of(field)
  return string.find(field, "^version") and string.sub(field, 1, -2) or field
end

local function item(number, first, second)
  return struct.pack("<dI4I4", number, #first, #second) .. first .. second
end

-- The milliseconds left, the mark and the text of a value that is live, or nil.
local function parse(value)
  local mark, expiry_ms, text = string.match(value or "", "^([-0]?)(%d+) (.*)$")
  if expiry_ms and expiry_ms - now_ms > 0 then
    return expiry_ms - now_ms, mark == "" and " " or mark, text
  end
end

local function live_item(id, value)
  local left_ms, mark, text = parse(value)
  return left_ms and item(left_ms, id, mark .. text)
end

local info = redis.pcall("INFO", "server")
local server = type(info) == "string" and string.match(info, "run_id:(%x+)") or "00000000"
local server_mark = string.sub(server, 1, 8)

local function new_epoch()
  return string.sub(redis.sha1hex(time[1] .. "." .. time[2] .. version), 1, 8) .. server_mark
end

local epoch, change_count, counted =
  string.match(redis.call("MGET", epoch_key)[1] or "", "^(%x+) (%d+) (.*)$")
if not epoch or version == "none" then
  epoch, change_count, counted = new_epoch(), 0, nil
end

-- A Redis that is out of memory can still be read.
local function count_change()
  change_count = change_count + 1
  local lifetime_ms = redis.call("PTTL", hash)
  redis.pcall("SET", epoch_key, string.format("%s %.0f %s", epoch, change_count, version),
    "PX", string.format("%.0f", lifetime_ms >= 0 and lifetime_ms + 1 or 86400e3))
end

if string.sub(epoch, 9) ~= server_mark and server_mark ~= "00000000" then
  epoch = new_epoch()
  count_change()
end

local function head(flags, next_version)
  return item(flags, next_version, string.format("%s %.0f", epoch, change_count))
end

local function read(id)
  return live_item(id, redis.call("HGET", hash, field_of(id))) or item(0, id, "")
end

-- Adds about `count` live records to `items`, drops the others that it meets, and returns the next
-- cursor. The ACL of Ration 1.0 lacks HSCAN, and under it all comes at once.
local function scan(cursor, count, items)
  local page = redis.pcall("HSCAN", hash, cursor, "COUNT", count)
  local fields = page[2] or redis.call("HGETALL", hash)
  for i = 1, #fields, 2 do
    local found = live_item(id_of(fields[i]), fields[i + 1])
    items[#items + 1] = found
    if not found and fields[i] ~= "version" then
      redis.call("HDEL", hash, fields[i])
    end
  end
  return page[1] or "0"
end

local entries_added, longest_ms = {}, 0
local number, digest -- of the versions that this call makes

-- Without a text it removes the id. If that was put back, another node may be about to put it back
-- too, so the removal stays in its place for a while.
local function change(id, lifetime_ms, mark, text)
  if not text then
    local left_ms, old_mark, old_text = parse(redis.call("HGET", hash, field_of(id)))
    if old_mark == "0" then
      lifetime_ms, mark, text = math.min(left_ms, 86400e3), "-", old_text
    end
  end
  number = (number or number_of(version)) + 1
  digest = digest or string.sub(redis.sha1hex(version .. time[1] .. "." .. time[2] .. id), 1, 16)
  entries_added[#entries_added + 1] = version .. " " .. id
  version = string.format("%.0f-%s", number, digest)
  longest_ms = math.max(longest_ms, lifetime_ms)
  if text then
    local value = string.format("%s%.0f ", mark, now_ms + lifetime_ms) .. text
    redis.call("HSET", hash, "version", version, field_of(id), value)
  else
    redis.call("HDEL", hash, field_of(id))
    redis.call("HSET", hash, "version", version)
  end
end

-- A reader that is further behind is better off with a full load. An older ACL lacks HLEN.
local function changes_kept()
  local count = tonumber(redis.pcall("HLEN", hash)) or MOST_CHANGES_KEPT
  return math.min(FEWEST_CHANGES_KEPT + 2 * count, MOST_CHANGES_KEPT)
end

local function end_changes()
  local lifetime_ms = string.format("%.0f", math.max(redis.call("PTTL", hash), longest_ms))
  redis.call("PEXPIRE", hash, lifetime_ms)
  local length = redis.pcall("RPUSH", log, unpack(entries_added))
  if type(length) == "table" then
    redis.call("DEL", log)
  elseif length > FEWEST_CHANGES_KEPT then
    redis.call("LTRIM", log, -changes_kept(), -1)
  end
  redis.call("PEXPIRE", log, lifetime_ms)
  count_change()
  redis.pcall("PUBLISH", channel, "records")

  -- From a random place, which keeps the expired to about an eighth of the records.
  scan(tonumber(string.sub(version, -7), 16), SWEPT_PER_CHANGE, {})
end

local function put_back(id, lifetime_ms, marked_text, replaced)
  local _, _, text = parse(redis.call("HGET", hash, field_of(id)))
  if replaced == (text and "=" .. text or "") then
    change(id, tonumber(lifetime_ms), string.sub(marked_text, 1, 1), string.sub(marked_text, 2))
  end
end

local function read_log(known)
  local behind = number_of(version) - number_of(known)
  local count = math.min(behind, PAGE)
  local last = math.min(count - behind, -1) -- one more, which names the version after this page
  local entries = behind > 0 and redis.pcall("LRANGE", log, -behind, last) or {}
  if #entries ~= last + behind + 1 or string.match(entries[1] or "", "^%S*") ~= known then
    return nil
  end
  local more = entries[count + 1]
  local items = {head(more and HAS_MORE or 0, string.match(more or version, "^%S*"))}
  for i = 1, count do
    items[i + 1] = read(string.match(entries[i], "^%S* ?(.*)"))
  end
  return table.concat(items)
end

-- During a full load, the reader's version is that of its start, the cursor and the server's id, as
-- a cursor means nothing to another server. What changes meanwhile comes from the list afterwards.
local function load_page(start, cursor, known_server)
  local known_epoch, known_count = string.match(ARGV[3] or "", "^(%x+) (%d+)$")
  if known_epoch == epoch and tonumber(known_count) > tonumber(change_count) then
    epoch = new_epoch() -- so that others notice too, once the count has passed theirs
    count_change()
  end
  local flags = 0
  if known_server ~= server or known_epoch ~= epoch then
    start, cursor, flags = version, "0", STARTS_OVER + (known_epoch ~= epoch and HAS_LOST or 0)
  end
  local items = {""}
  cursor = scan(cursor, PAGE, items)
  items[1] = cursor == "0" and head(flags, start)
    or head(flags + HAS_MORE, start .. " " .. cursor .. " " .. server)
  return table.concat(items)
end

if action == "get" then
  return read(ARGV[2])
elseif action == "changes" then
  if version ~= "none" and counted ~= version then
    count_change()
  end
  local start, cursor, loaded = string.match(ARGV[2], "^(.*) (%d+) (%w+)$")
  return not start and ARGV[2] ~= "" and read_log(ARGV[2]) or load_page(start, cursor, loaded)
elseif action == "scrub" then
  redis.call("UNLINK", log)
elseif action == "put all" then
  for first = 2, #ARGV, 3 do
    local lifetime_ms = tonumber(ARGV[first + 1])
    change(ARGV[first], lifetime_ms or 1000, "", lifetime_ms and ARGV[first + 2])
  end
elseif action == "put back" then
  for first = 2, #ARGV, 4 do
    put_back(unpack(ARGV, first, first + 3))
  end
else
  change(ARGV[2], tonumber(ARGV[3]) or 1000, "", ARGV[4])
end
if #entries_added > 0 then
  end_changes()
end
return ""
