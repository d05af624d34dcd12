-- The variably dimensioned function of More, Garbow and Hillstrom. The only root is all ones.
local n = option("n", 10)
local start = {}
for k = 1, n do start[k] = 1 - k / n end

return nonlinear {
  start = start,
  residual = function(x)
    local s = 0
    for j = 1, n do s = s + j * (x[j] - 1) end
    local f = {}
    for k = 1, n do f[k] = x[k] - 1 + k * (s * (1 + 2 * s^2)) end
    return f
  end,
}
