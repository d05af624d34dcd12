-- A trigonometric system with many roots, and minima of |f| that are not roots.
local n = option("n", 10)
local start = {}
for k = 1, n do start[k] = 1 / n end

return nonlinear {
  start = start,
  residual = function(x)
    local sum = 0
    for j = 1, n do sum = sum + cos(x[j]) end
    local f = {}
    for k = 1, n do f[k] = n - sum + k * (1 - cos(x[k])) - sin(x[k]) end
    return f
  end,
}
