-- Broyden's tridiagonal function.
local n = option("n", 10)
local start = {}
for k = 1, n do start[k] = -1 end

return nonlinear {
  start = start,
  residual = function(x)
    local f = {}
    for k = 1, n do
      local left, right = k > 1 and x[k - 1] or 0, k < n and x[k + 1] or 0
      f[k] = (3 - 2 * x[k]) * x[k] - left - 2 * right + 1
    end
    return f
  end,
}
