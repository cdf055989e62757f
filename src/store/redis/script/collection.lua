-- What the algorithms whose state grows have in common. Each keeps a Redis list or sorted set, one
-- of whose items is a header: a mark, the time of the last change, the end of a block and a total.
-- The rest of a table of block.lua may follow.
local import = ...
local constants = import("constants")
local EXACT, WORD = constants.EXACT, constants.WORD

local HEADER, HEADER_SIZE, CLOSED_SIZE = "<Hddd", 26, 58

local function is_whole(number, bound)
  return number >= 0 and number < bound and number % 1 == 0
end

local collection = {is_whole = is_whole}

-- The first read of a key. Nil if it has another type.
function collection.probe(...)
  local reply = redis.pcall(...)
  if type(reply) ~= "table" or not reply.err then
    return reply
  elseif not string.find(reply.err, "WRONGTYPE", 1, true) then
    error(reply)
  end
end

-- Returns at, block_end and the total, or nil if this is no header.
function collection.read_header(header, mark)
  if #header ~= HEADER_SIZE and #header ~= CLOSED_SIZE then
    return nil
  end
  local found, at, block_end, total = struct.unpack(HEADER, header)
  if found == mark and is_whole(at, EXACT) and is_whole(block_end, EXACT)
    and is_whole(total, WORD) then
    if #header == CLOSED_SIZE then
      block_end = import("block").unpack(block_end, header, HEADER_SIZE + 1)
    end
    return block_end and at, block_end, total
  end
end

function collection.header(mark, at, block_end, total)
  if type(block_end) == "table" then
    return struct.pack(HEADER, mark, at, block_end.ends, total) .. import("block").pack(block_end)
  end
  return struct.pack(HEADER, mark, at, block_end, total)
end

function collection.forget(index)
  redis.call("UNLINK", KEYS[index])
end

return collection
