-- The values of all keys. A key that holds no string reads as missing.
local KEYS, most = KEYS, 4000 -- in a command, as Lua's stack holds 8,000
if #KEYS <= most then
  return redis.call("MGET", unpack(KEYS))
end
local values = {}
for first = 1, #KEYS, most do
  local found = redis.call("MGET", unpack(KEYS, first, math.min(first + most - 1, #KEYS)))
  for place, value in ipairs(found) do
    values[first + place - 1] = value
  end
end
return values
