-- A collection of records. KEYS[1] is the truth: a hash from each id to "EXPIRY_MS TEXT", with a
-- field "version" that changes whenever another does. KEYS[2] is a list of the latest changes, each
-- "VERSION ID", with the version that the change replaced.
--
-- A version written here is "NUMBER-HASH". The number counts up from the last version of another
-- form, such as Ration 1.0 writes without logging. So the numbers say how far back in the list a
-- reader's next change lies, and it is there only if that entry names the reader's version. Any gap
-- fails that test: an unlogged write, a trimmed or lost list, an emptied Redis, and a failover to
-- a replica that was behind. The reader then loads the hash in full, a page a call.
--
-- ARGV is "get" ID, "put" ID LIFETIME_MS TEXT, "remove" ID, or "changes" VERSION. A reply is a run
-- of items: a number, the sizes of two texts, and the texts. A record is the milliseconds that it
-- has left, or 0 if it is gone, its id and its text. Changes start with flags and the next version.
local hash, log, action = KEYS[1], KEYS[2], ARGV[1]

local PAGE, CHANGES_KEPT, SWEPT_PER_CHANGE = 256, 100000, 8
local STARTS_OVER, HAS_MORE = 1, 2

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

-- The item of a value that is live, or nil.
local function live_item(id, value)
  local expiry_ms, start = string.match(value or "", "^(%d+) ()")
  local left_ms = expiry_ms and expiry_ms - now_ms or 0
  return left_ms > 0 and item(left_ms, id, string.sub(value, start)) or nil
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

local function change(id, lifetime_ms, text)
  local digest = redis.sha1hex(version .. time[1] .. "." .. time[2] .. id)
  local next_version = string.format("%.0f-%s", number_of(version) + 1, string.sub(digest, 1, 16))
  if text then
    local value = string.format("%.0f ", now_ms + lifetime_ms) .. text
    redis.call("HSET", hash, "version", next_version, field_of(id), value)
  else
    redis.call("HDEL", hash, field_of(id))
    redis.call("HSET", hash, "version", next_version)
  end
  local longest_ms = string.format("%.0f", math.max(redis.call("PTTL", hash), lifetime_ms))
  redis.call("PEXPIRE", hash, longest_ms)
  if type(redis.pcall("RPUSH", log, version .. " " .. id)) == "table" then
    redis.call("DEL", log)
  end
  redis.call("LTRIM", log, -CHANGES_KEPT, -1)
  redis.call("PEXPIRE", log, longest_ms)

  -- From a random place, which keeps the expired to about an eighth of the records.
  scan(tonumber(string.sub(digest, -7), 16), SWEPT_PER_CHANGE, {})
  return ""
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
  local items = {item(more and HAS_MORE or 0, string.match(more or version, "^%S*"), "")}
  for i = 1, count do
    items[i + 1] = read(string.match(entries[i], "^%S* ?(.*)"))
  end
  return table.concat(items)
end

-- During a full load, the reader's version is that of its start, the cursor and the server's id, as
-- a cursor means nothing to another server. What changes meanwhile comes from the list afterwards.
local function load_page(start, cursor, known_server)
  local info = redis.pcall("INFO", "server")
  local server = type(info) == "string" and string.match(info, "run_id:(%x+)") or "unknown"
  local flags = 0
  if known_server ~= server then
    start, cursor, flags = version, "0", STARTS_OVER
  end
  local items = {""}
  cursor = scan(cursor, PAGE, items)
  items[1] = cursor == "0" and item(flags, start, "")
    or item(flags + HAS_MORE, start .. " " .. cursor .. " " .. server, "")
  return table.concat(items)
end

if action == "get" then
  return read(ARGV[2])
elseif action == "changes" then
  local start, cursor, server = string.match(ARGV[2], "^(.*) (%d+) (%w+)$")
  return not start and ARGV[2] ~= "" and read_log(ARGV[2]) or load_page(start, cursor, server)
end
return change(ARGV[2], tonumber(ARGV[3]) or 1000, ARGV[4])
