-- The twin of algorithm/block.h. For a key that is paused or counts its blocks, a table of these
-- takes the place of the end of its block: ends, forgiven_at, count, pause_end and refill.
local import = ...
local constants = import("constants")
local max, min = math.max, math.min

local LAYOUT, MOST_COUNTED = "<dddd", 127

local block = {}

-- Nil if it is damaged.
function block.unpack(ends, value, start)
  local forgiven_at, count, pause_end, refill = struct.unpack(LAYOUT, value, start)
  for _, number in ipairs({forgiven_at, count, pause_end, refill}) do
    if not (number >= 0 and number < constants.EXACT and number % 1 == 0) then
      return nil
    end
  end
  return count <= MOST_COUNTED and {ends = ends, forgiven_at = forgiven_at, count = count,
    pause_end = pause_end, refill = refill} or nil
end

function block.pack(self)
  return struct.pack(LAYOUT, self.forgiven_at, self.count, self.pause_end, self.refill)
end

function block.new()
  return {ends = 0, forgiven_at = 0, count = 0, pause_end = 0, refill = 0}
end

-- Counts a block that starts now, and returns its length.
function block.grow(self, annex, now)
  local count = now < self.forgiven_at and self.count or 0
  local length = annex.lengths[min(count + 1, #annex.lengths)]
  self.count, self.forgiven_at = min(count + 1, MOST_COUNTED), now + length + annex.forgive_after
  return length
end

function block.shrink(self)
  self.count = max(self.count - 1, 0)
  self.forgiven_at = self.count > 0 and self.forgiven_at or 0
end

-- Takes in an annex's pause, and the count of blocks that a late write brings.
function block.merge(self, annex, now)
  if annex.pause_for + annex.refill > 0 and now + annex.pause_for > self.pause_end then
    self.pause_end, self.refill = now + annex.pause_for, annex.refill
  end
  if annex.block_count > 0 then
    self.count = max(now < self.forgiven_at and self.count or 0, annex.block_count)
    self.forgiven_at = max(self.forgiven_at, now + annex.forgive_after)
  end
end

-- For a reset that comes late, which ends no pause beyond `known_until`.
function block.forgive(self, known_until)
  self.count, self.forgiven_at = 0, 0
  if self.pause_end <= known_until then
    self.pause_end, self.refill = 0, 0
  end
end

-- As an annex that `merge` would make the same table of.
function block.as_annex(self, now)
  return {pause_for = self.pause_end - now, refill = self.refill,
    block_count = now < self.forgiven_at and self.count or 0,
    forgive_after = self.forgiven_at - now}
end

function block.kept_until(self)
  return max(self.forgiven_at, self.pause_end + self.refill)
end

return block
