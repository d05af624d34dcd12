-- Chandrasekhar's H-equation of radiative transfer, by the midpoint rule.
local n = option("n", 10)
local c = 0.9
local start, m = {}, {}
for k = 1, n do start[k], m[k] = 1, (2 * k - 1) / (2 * n) end

return nonlinear {
  start = start,
  residual = function(x)
    local f = {}
    for k = 1, n do
      local sum = 0
      for j = 1, n do sum = sum + c / (2 * n) * m[k] / (m[k] + m[j]) * x[j] end
      f[k] = x[k] - 1 / (1 - sum)
    end
    return f
  end,
}
