-- What wide.lua offers, in plain numbers, for when every value stays below WORD.
return {
  zero = 0,
  one = 1,
  join = function(high, low)
    return high * 2 ^ 52 + low
  end,
  split = function(number)
    return 0, number
  end,
  divide = function(dividend, divisor)
    return (dividend - dividend % divisor) / divisor
  end,
  divide_up = function(dividend, divisor)
    return (dividend + -dividend % divisor) / divisor
  end,
}
