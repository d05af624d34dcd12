-- A random function with a given number of operations. Each template maps [-1, 1]^2 into itself
-- and stays clear of singularities, so the function is smooth and bounded whatever the seed is.
local seed = option("seed", 2, 0)
local n = option("variables", 16, 1, 1024)
local operations = option("operations", math.max(1000, 5 * n), 5 * n, 1000000)
local used = option("templates", 14, 1, 14) -- The first 5 are algebraic.

local templates = {
  { cost = 2, function(a, b, c) return c * (a + b) end },
  { cost = 3, function(a, b, c) return (a * b - c) * 0.5 end },
  { cost = 3, function(a, b, c) return a / (b^2 + (1 + c)) end },
  { cost = 3, function(a, b, c) return c * (a^3 - b) end },
  { cost = 4, function(a, b, c) return sqrt(a * b + (2 + c)) - 1 end },
  { cost = 3, function(a, b, c) return sin(c * a + b) end },
  { cost = 3, function(a, b, c) return cos(a + b) - c end },
  { cost = 4, function(a, b, c) return exp(c * (a * b)) - 1 end },
  { cost = 4, function(a, b, c) return log(c * a + 2) * b end },
  { cost = 3, function(a, b, c) return tanh(c * a - b) end },
  { cost = 3, function(a, b, c) return atan(c * b - a) end },
  { cost = 3, function(a, b, c) return tan(c * a) * b end },
  { cost = 2, function(a, b, c) return atan2(a, b + (2 + c)) end },
  { cost = 4, function(a, b, c) return (a + 2)^(c * b) - 1 end },
}

-- SplitMix64 modulo m. Lua's integers wrap as it needs, but their % is signed.
local function generator(state)
  return function(m)
    state = state + 0x9e3779b97f4a7c15
    local z = (state ~ (state >> 30)) * 0xbf58476d1ce4e5b9
    z = (z ~ (z >> 27)) * 0x94d049bb133111eb
    z = z ~ (z >> 31)
    return ((z >> 1) % m * 2 + (z & 1)) % m
  end
end

local box = {}
for i = 1, n do
  box[i] = { -1, 1 }
end

return objective {
  summary = "a random smooth function of -P variables and -P operations",
  box = box,
  value = function(x)
    local draw = generator(seed)
    local registers = table.move(x, 1, n, 1, {})
    local sum, left, step = 1, operations, 0
    while left >= 5 do
      local template = templates[draw(used) + 1]
      local j = draw(2 * n)
      local c = (256 + draw(224)) / 1024
      local i = step % n + 1
      registers[i] = template[1](registers[i], j < n and registers[j + 1] or x[j - n + 1], c)
      sum = sum + registers[i]
      left = left - (template.cost + 1)
      step = step + 1
    end
    for i = 0, left - 1 do
      sum = sum + x[i % n + 1]
    end
    return sum
  end,
}
