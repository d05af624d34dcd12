-- Rosenbrock's valley, chained over n unknowns. The only root is all ones.
local n = option("n", 10)
local start = { -1.2 }
for k = 2, n do start[k] = 1 end

return nonlinear {
  start = start,
  residual = function(x)
    local f = { 1 - x[1] }
    for k = 2, n do f[k] = 10 * (x[k] - x[k - 1]^2) end
    return f
  end,
}
