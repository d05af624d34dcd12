-- Broyden's banded function: five diagonals below the main one, and one above.
local n = option("n", 10)
local start = {}
for k = 1, n do start[k] = -1 end

return nonlinear {
  start = start,
  residual = function(x)
    local f = {}
    for k = 1, n do
      f[k] = x[k] * (2 + 5 * x[k]^2) + 1
      for j = max(1, k - 5), min(n, k + 1) do
        if j ~= k then f[k] = f[k] - x[j] * (1 + x[j]) end
      end
    end
    return f
  end,
}
