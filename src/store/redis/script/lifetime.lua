-- A key's lifetime in seconds, rounded up, as text. Turning a number into text costs a tenth of a
-- check, so long lifetimes go up to whole minutes, and the keys of a call share a few texts.
local texts = {}

return function(time_us)
  local step_us = time_us < 600e6 and 1e6 or 60e6
  local steps = time_us / step_us
  local seconds = (steps - steps % 1 + 1) * (step_us / 1e6)
  local text = texts[seconds]
  if not text then
    text = string.format(seconds < 2 ^ 31 and "%d" or "%.0f", seconds)
    texts[seconds] = text
  end
  return text
end
