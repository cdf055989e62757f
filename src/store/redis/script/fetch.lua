-- Reads the values of more keys than one command can name.
local most = ...
local values = {}
for first = 1, #KEYS, most do
  local found = redis.call("MGET", unpack(KEYS, first, math.min(first + most - 1, #KEYS)))
  for place, value in ipairs(found) do
    values[first + place - 1] = value
  end
end
return values
