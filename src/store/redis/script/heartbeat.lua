-- KEYS[1] is a sorted set of nodes, scored by when each was last heard from. ARGV is this node's id
-- and whether it is "alive" or "leaving". Returns the count of live nodes, negated if KEYS[2]
-- exists, which is the same set of the next format.
local SILENCE_MS = 5000

local time = redis.call("TIME")
local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)

if ARGV[2] == "leaving" then
  redis.call("ZREM", KEYS[1], ARGV[1])
else
  redis.call("ZADD", KEYS[1], now_ms, ARGV[1])
end
redis.call("PEXPIRE", KEYS[1], 2 * SILENCE_MS)
redis.call("ZREMRANGEBYSCORE", KEYS[1], "-inf", now_ms - SILENCE_MS)

-- A clock that stepped back would otherwise keep dead nodes until it had caught up.
redis.call("ZREMRANGEBYSCORE", KEYS[1], now_ms + SILENCE_MS, "+inf")
local count = redis.call("ZCARD", KEYS[1])
return redis.call("EXISTS", KEYS[2]) == 1 and -count or count
