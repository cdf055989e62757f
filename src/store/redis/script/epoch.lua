-- The key that shows whether Redis has lost data. It holds:
--
--   epoch       any number that the next one will differ from
--   renewed     when it was last written; no use in its slot has been lowered since
--   born        when it was made from nothing
--   kept_until  `renewed`, as the present server found it; 0 if that server made the key
--   server      that server's id
--
-- So a key that Redis told of between `born` and `kept_until` is whole, or has been lowered on
-- purpose. Any other can only have lost use.
local LAYOUT = "<ddddc40"
local LIFETIME = "70000000" -- seconds, to outlast the longest use: two periods of 400 days
local UNKNOWN = string.rep("0", 40)

local epoch = {}

local function server_id()
  local info = redis.pcall("INFO", "server")
  local id = type(info) == "string" and string.match(info, "run_id:(%x+)") or ""
  return #id == 40 and id or UNKNOWN
end

-- `stored` is nil if the key is missing or damaged. Another server than the last may have started
-- from an old snapshot, or been a replica that lagged, so it starts an epoch. A server that
-- does not say who it is counts as another for a node that `knows` this epoch and has connected
-- anew. Returns the value.
function epoch.verify(stored, clock, knows)
  local server, born, kept_until = server_id(), clock, 0
  if stored then
    local _, renewed, first, _, last_server = struct.unpack(LAYOUT, stored)
    if server == UNKNOWN and not knows or server ~= UNKNOWN and server == last_server then
      return stored
    end
    born, kept_until = first, renewed
  end
  stored = struct.pack(LAYOUT, clock % (2 ^ 32 - 1) + 1, clock, born, kept_until, server)
  redis.call("SET", KEYS[#KEYS], stored, "EX", LIFETIME)
  return stored
end

-- Returns the epoch, whether it began with data, and whether that has what Redis told at `told`.
-- A key that was last `changed` before the epoch began is data too: only the epoch was lost.
function epoch.judge(stored, told, changed)
  local number, _, born, kept_until = struct.unpack(LAYOUT, stored)
  return number, kept_until > 0 or changed and changed < born, born <= told and told <= kept_until
end

return epoch
