-- KEYS[1] is a sorted set of nodes, scored by when each was last heard from, and KEYS[2] the same
-- set of the next format. ARGV is this node's id, its rn_beat, and its estimate of the time. The
-- reply is the count of live nodes plus the flags of script.h.
--
-- The set's name is also a channel, on which a node that comes or goes says so. The id of a node
-- that publishes there ends with "+", as those of Ration 1.0 do not.
local SILENCE_MS, LIFETIME_MS = 5000, 120000
local WAS_MISSING, SEES_OLDER, SEES_NEWER = 2 ^ 32, 2 ^ 33, 2 ^ 34
local RESTING, ANNOUNCING, LEAVING = "1", "2", "3"
local nodes, id, beat, now_ms = KEYS[1], ARGV[1], ARGV[2], tonumber(ARGV[3])

if beat ~= RESTING then
  local time = redis.call("TIME")
  now_ms = time[1] * 1000 + math.floor(time[2] / 1000)
end

local was_missing = false
if beat == LEAVING then
  redis.call("ZREM", nodes, id)
else
  was_missing = redis.call("ZADD", nodes, now_ms, id) == 1
end
local reply = was_missing and WAS_MISSING or 0

if beat ~= RESTING or was_missing then
  redis.call("PEXPIRE", nodes, LIFETIME_MS)
end
if beat ~= RESTING then
  redis.call("ZREMRANGEBYSCORE", nodes, "-inf", now_ms - SILENCE_MS)
  -- A clock that stepped back would otherwise keep dead nodes until it had caught up.
  redis.call("ZREMRANGEBYSCORE", nodes, now_ms + SILENCE_MS, "+inf")
  reply = reply + redis.call("EXISTS", KEYS[2]) * SEES_NEWER
end
if was_missing or beat == ANNOUNCING or beat == LEAVING then
  redis.pcall("PUBLISH", nodes, "nodes")
end

local live = redis.call("ZRANGEBYSCORE", nodes, now_ms - SILENCE_MS + 1, "+inf")
for _, other in ipairs(live) do
  if string.sub(other, -1) ~= "+" then
    return reply + #live + SEES_OLDER
  end
end
return reply + #live
