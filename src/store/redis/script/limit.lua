-- Makes a limit of the values of an rn_wire_limit, after the time of the call.
local import = ...
local record = import("record")

local MODULES = {[0] = "bucket", "bucket", "fixed_window", "sliding_log", "sliding_window",
  "concurrency", "concurrency"}
local LEAKY_BUCKET, DISTINCT = 1, 6

return function(clock, algorithm, flags, now, count, burst, period, longest_wait, span, reach, own,
                max_delay, hold_for, block_for, degrade_high, degrade_low, window_start,
                window_end, next_window_end)
  local mark, time, margin = record.terms_of(algorithm, now, clock)
  return {
    module = MODULES[algorithm], mark = mark,
    queues = algorithm == LEAKY_BUCKET, counts_values = algorithm == DISTINCT,
    shadow = flags % 2 >= 1, degrades = flags % 4 >= 2, delay_bounds_queue = flags % 8 >= 4,
    any_of = flags % 16 >= 8, peeks = flags % 32 >= 16, starts_no_block = flags % 64 >= 32,
    overdraws = flags >= 64, overdraws_for_any = flags >= 128,
    is_virtual = now >= 0, now = time, margin = margin,
    count = count, burst = burst, period = period, longest_wait = longest_wait,
    max_delay = max_delay, hold_for = hold_for, block_for = block_for, span = span, reach = reach,
    degrade_high = degrade_high, degrade_low = degrade_low,
    window_start = window_start, window_end = window_end, next_window_end = next_window_end,
    own = own,
  }
end
