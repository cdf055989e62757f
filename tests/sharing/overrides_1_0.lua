-- The script with which Ration 1.0 reads and changes overrides. It never changes.
--
-- KEYS[1] is a hash from an override's id to "EXPIRY_MS TEXT", with a field "version" that changes
-- whenever another does. ARGV[1] is the version that the caller has. An id may follow, alone to
-- remove it, or with a lifetime in milliseconds and a text to store it.
-- Returns "" if the caller is up to date, and else the version and the texts, a line each.
local key, known, id = KEYS[1], ARGV[1], ARGV[2]

local time = redis.call("TIME")
local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)

if id then
  local lifetime_ms = tonumber(ARGV[3] or 1000)
  local before = redis.call("HGET", key, "version") or ""
  local version = redis.sha1hex(before .. time[1] .. "." .. time[2] .. id)
  if ARGV[4] then
    local entry = string.format("%.0f %s", now_ms + lifetime_ms, ARGV[4])
    redis.call("HSET", key, "version", version, id, entry)
  else
    redis.call("HDEL", key, id)
    redis.call("HSET", key, "version", version)
  end
  if redis.call("PTTL", key) < lifetime_ms then
    redis.call("PEXPIRE", key, string.format("%.0f", lifetime_ms))
  end
end

local version = redis.call("HGET", key, "version") or "none"
if version == known then
  return ""
end

local lines = {version}
local fields = redis.call("HGETALL", key)
for i = 1, #fields, 2 do
  local expiry_ms, text = string.match(fields[i + 1], "^(%d+) (.*)$")
  if text and tonumber(expiry_ms) > now_ms then
    lines[#lines + 1] = text
  elseif id and fields[i] ~= "version" then
    redis.call("HDEL", key, fields[i])
  end
end
return table.concat(lines, "\n")
