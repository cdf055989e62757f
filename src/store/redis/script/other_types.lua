-- MGET reads a key of another type as missing, and SET would then overwrite it. This gives each
-- such key from `first` to `last` a value that nothing takes for its own.
local values, first, last = ...
local KEYS, call = KEYS, redis.call

local missing, count = {KEYS[first]}, 1
for index = first + 1, last do
  if not values[index] then
    count = count + 1
    missing[count] = KEYS[index]
  end
end
-- As in fetch.lua, a command names only so many.
if count <= 4000 and call("EXISTS", unpack(missing)) == 0 then
  return
end
for index = first, last do
  if not values[index] and call("EXISTS", KEYS[index]) == 1 then
    values[index] = "another type"
  end
end
