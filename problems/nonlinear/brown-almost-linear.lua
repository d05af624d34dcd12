-- Brown's almost linear function. All ones is a root.
local n = option("n", 10)
local start = {}
for k = 1, n do start[k] = 0.5 end

return nonlinear {
  start = start,
  residual = function(x)
    local sum, product = 0, 1
    for j = 1, n do sum, product = sum + x[j], product * x[j] end
    local f = {}
    for k = 1, n - 1 do f[k] = x[k] + (sum - (n + 1)) end
    f[n] = product - 1
    return f
  end,
}
