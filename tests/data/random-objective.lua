-- A random expression of every kind of operation, with no regard for domains or overflow.
local seed = option("seed", 1, 0)
local reach = ({ 1, 4, 1000 })[seed % 3 + 1]

return objective {
  box = { { -reach, reach }, { -0.25, reach }, { -2, 2 } },
  value = function(x)
    math.randomseed(seed)
    local pool = { x[1], x[2], x[3] }
    local constants = { 0, 1, 2, -3, 0.5, pi, const("0.1"), 1e30, 1e-30 }
    local unary = { sin, cos, tan, atan, tanh, exp, expm1, log, sqrt, abs }
    local binary = { atan2, min, max, pow }
    local function any(list) return list[math.random(#list)] end
    local function operand() return any(math.random(4) == 1 and constants or pool) end
    local makers = {
      function(a) return a + operand() end,
      function(a) return operand() - a end,
      function(a) return a * operand() end,
      function(a) return operand() / a end,
      function(a) return a^math.random(-3, 5) end,
      function(a) return any(unary)(a) end,
      function(a) return any(unary)(a) end,
      function(a) return any(binary)(a, operand()) end,
      function(a) return where(any { lt, ge, eq }(any(pool), operand()), a, operand()) end,
    }
    for _ = 1, 4 + seed % 9 do
      pool[#pool + 1] = any(makers)(pool[#pool + 1 - math.random(2)])
    end
    return pool[#pool] + pool[#pool - 1]
  end,
}
