-- The commonest claim: a check of a bucket or window that short_cut.c has found to be plain. It
-- only tells whether the charge fits. reader.c works out the rest from the record, far more cheaply
-- than Lua can.
--
-- `charged` is the record with the charge, false if that does not fit, or nil if the record is
-- unusual in any way. `lasts` is how long the key must then live, unless its expiry will do.
-- The arguments are as in rn_wire_short_cut. The build puts this text in the place of each call, so
-- callers use the same names. Each constant is written out, as a name would cost a step: the marks
-- and the layout are those of record.lua.
local value, mark, now, clock, margin, charge, most, x, y, pack, unpack_struct = ...
local charged, lasts
do
  local found, at, a, b, c, d
  if not value then
    found, at, a, b, c, d = mark, 0, 0, 0, mark < 0x02F5 and x or 0, 0
  elseif #value == 42 then
    found, at, a, b, c, d = unpack_struct("<Hddddd", value)
  end

  if mark < 0x02F5 then
    -- A bucket of count `x` that refills in `y` has its expiry, debt, rate and since. Setting an
    -- expiry is a large part of a write. So one that is charged again before it has drained gets a
    -- whole refill to spare, and keeps that expiry while it is late enough.
    local dated = mark + 0x8000
    if (found == dated and a >= 0 and a < 2 ^ 53 or found == mark and a == 0) and c == x
      and at >= 0 and at <= now and b >= 0 and b < 2 ^ 52 and d >= 0 and d < 2 ^ 53 then
      b = b - (now - at) * x
      if b <= 0 then
        b, d = 0, now
      end
      local needed = (b + charge) / x + margin
      if clock + needed > a then
        lasts = b > 0 and needed + y or needed
        a = clock + lasts
      end
      charged = b <= most and pack("<Hddddd", dated, now, a, b + charge, x, d)
    end
  elseif found == mark and at >= 0 and at <= now and a >= 0 and a <= 2e15
    and b >= 0 and b < 2 ^ 53 and c >= 0 and c < 2 ^ 53 and d == 0 then
    if mark == 0x02F5 then
      -- A fixed window that starts at `x` and lasts `y` has its use, its end and since.
      local ends, is_running = x + y, a > 0 and now < b
      if now >= x and now < ends and (b == ends or not is_running) then
        if not is_running then
          a, c = 0, now
        end
        lasts = (a == 0 or now ~= clock) and ends - now + margin
        charged = a <= most and pack("<Hddddd", mark, now, a + charge, ends, c, 0)
      end
    else
      -- A sliding window of period `y` has its previous and its current use, and since.
      local past = now % y
      if at < now - past then
        a, b = at >= now - past - y and b or 0, 0
      end
      local still, room = a * (y - past), (most - b) * y
      if still ~= room or room < 2 ^ 53 then -- rounding keeps their order, or makes them equal
        lasts = 2 * y - past + margin
        charged = still <= room
          and pack("<Hddddd", mark, now, a, b + charge, a + b == 0 and now or c, 0)
      end
    end
  end
end
return charged, lasts
