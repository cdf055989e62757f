-- Exact whole numbers of two 52-bit words, for products such as a count times a period. They add,
-- subtract and compare with each other, and a plain number multiplies them from the right. So an
-- algorithm is written once, and starts its products from the `one` of this module or narrow.lua.
local WORD, HALF = 2 ^ 52, 2 ^ 26
local floor, setmetatable = math.floor, setmetatable

local operators = {}

local function join(high, low)
  local rest = low % WORD
  return setmetatable({high + (low - rest) / WORD, rest}, operators)
end

function operators.__add(a, b)
  return join(a[1] + b[1], a[2] + b[2])
end

function operators.__sub(a, b)
  return join(a[1] - b[1], a[2] - b[2])
end

function operators.__lt(a, b)
  return a[1] < b[1] or (a[1] == b[1] and a[2] < b[2])
end

function operators.__le(a, b)
  return a[1] < b[1] or (a[1] == b[1] and a[2] <= b[2])
end

-- The factor is below 2^53, and the product below 2^104.
function operators.__mul(a, factor)
  local a0, b0 = a[2] % HALF, factor % HALF
  local a1, b1 = (a[2] - a0) / HALF, (factor - b0) / HALF
  local left, right = a0 * b1, a1 * b0
  local left0, right0 = left % HALF, right % HALF
  local middle = left0 + right0
  local middle0 = middle % HALF
  local carry = (left - left0) / HALF + (right - right0) / HALF + (middle - middle0) / HALF
  return join(a[1] * factor + a1 * b1 + carry, middle0 * HALF + a0 * b0)
end

local one = join(0, 1)

-- A plain number, which is exact below WORD. A division in floating point is then off by two at
-- most, and its remainder says by how much.
local function divide(dividend, divisor)
  local guess = floor((dividend[1] * WORD + dividend[2]) / divisor)
  if guess >= WORD then
    return guess
  end
  local rest = dividend - join(0, guess) * divisor
  return guess + floor((rest[1] * WORD + rest[2]) / divisor)
end

return {
  zero = join(0, 0),
  one = one,
  join = join,
  split = function(number)
    return number[1], number[2]
  end,
  divide = divide,
  divide_up = function(dividend, divisor)
    return divide(dividend + join(0, divisor - 1), divisor)
  end,
}
