-- The nodes of Chebyshev's equal-weight quadrature on [-1, 1]. They exist for n = 1 to 7 and 9.
local n = option("n", 2)
local start = {}
for k = 1, n do start[k] = (2 * k - 1 - n) / (n + 1) end

return nonlinear {
  start = start,
  residual = function(x)
    local f = {}
    for k = 1, n do f[k] = k % 2 == 0 and 1 / (k^2 - 1) or 0 end
    for j = 1, n do
      local before, chebyshev = 1, x[j]
      for k = 1, n do
        f[k] = f[k] + (1 / n) * chebyshev
        before, chebyshev = chebyshev, 2 * x[j] * chebyshev - before
      end
    end
    return f
  end,
}
