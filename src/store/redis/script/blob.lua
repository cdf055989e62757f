-- The twin of store/blob.h, in a Redis string: a mark, and then numbers, of which the first is the
-- time until which they are kept.
local import = ...
local record, lifetime_of = import("record"), import("lifetime")

local MOST_NUMBERS, GREATEST = 1000, 2 ^ 80

local blob = {BOOK = "\245\8", RESERVATION = "\245\9", SHARES = "\245\10", TENANT = "\245\11"}

-- Nil unless there are `head` numbers and then any number of `stride`, and their time has not come.
function blob.load(index, mark, now, head, stride)
  local value = record.values[index]
  local count = value and (#value - 2) / 8 or 0
  if count < head or count > MOST_NUMBERS or (count - head) % (stride or MOST_NUMBERS) ~= 0
    or string.sub(value, 1, 2) ~= mark then
    return nil
  end
  local numbers = {struct.unpack("<" .. string.rep("d", count), value, 3)}
  numbers[count + 1] = nil
  for place = 1, count do
    if not (numbers[place] >= 0 and numbers[place] < GREATEST) then
      return nil
    end
  end
  return numbers[1] > now and numbers[1] < 2 ^ 53 and numbers or nil
end

function blob.save(index, mark, limit, numbers)
  if numbers[1] > limit.now then
    record.values[index] = mark .. struct.pack("<" .. string.rep("d", #numbers), unpack(numbers))
    record.lifetimes[index] = lifetime_of(numbers[1] - limit.now + limit.margin)
  elseif record.values[index] then
    record.forget(index)
  end
end

return blob
