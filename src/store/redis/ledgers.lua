-- Reads ledgers. With an argument, KEYS[1] lists them, and the reply is the digests of a page of
-- those after that digest. Without, the reply is the value of each key behind its size.
local items = {}
if ARGV[1] then
  local from = ARGV[1] == "" and "-" or "(" .. ARGV[1] .. string.rep("\255", 9)
  for place, member in ipairs(redis.call("ZRANGEBYLEX", KEYS[1], from, "+", "LIMIT", 0, ARGV[2])) do
    items[place] = string.sub(member .. string.rep("\0", 16), 1, 16)
  end
else
  for place, value in ipairs(redis.call("MGET", unpack(KEYS))) do
    items[place] = struct.pack("<I4", value and #value or 0) .. (value or "")
  end
end
return table.concat(items)
