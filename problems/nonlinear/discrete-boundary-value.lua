-- Central differences for u'' = (u + t + 1)^3 / 2 with u(0) = u(1) = 0.
local n = option("n", 10)
local h = 1 / (n + 1)
local start = {}
for k = 1, n do start[k] = k * h * (k * h - 1) end

return nonlinear {
  start = start,
  residual = function(x)
    local f = {}
    for k = 1, n do
      local left, right = k > 1 and x[k - 1] or 0, k < n and x[k + 1] or 0
      f[k] = 2 * x[k] - left - right + h^2 / 2 * (x[k] + (k * h + 1))^3
    end
    return f
  end,
}
