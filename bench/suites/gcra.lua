-- GCRA with CL.THROTTLE's arguments and reply: one TIME, one GET, and one SET if allowed.
-- The key holds the time, in seconds, at which its bucket will be empty.
local size = tonumber(ARGV[1]) + 1
local interval = tonumber(ARGV[3]) / tonumber(ARGV[2])

-- A nearer epoch keeps fractions of a second within the digits that Lua prints.
local time = redis.call("TIME")
local now = (time[1] - 1700000000) + time[2] / 1000000

local used = math.max((tonumber(redis.call("GET", KEYS[1])) or now) - now, 0)
local room = size * interval - (used + interval)
if room < 0 then
  return {1, size, 0, math.ceil(-room), math.ceil(used)}
end

local reset_after = math.ceil(used + interval)
redis.call("SET", KEYS[1], now + used + interval, "EX", reset_after)
return {0, size, math.floor(room / interval), -1, reset_after}
