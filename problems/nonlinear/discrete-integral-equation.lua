-- discrete-boundary-value written as an integral equation, by the trapezoidal rule.
local n = option("n", 10)
local h = 1 / (n + 1)
local start = {}
for k = 1, n do start[k] = k * h * (k * h - 1) end

return nonlinear {
  start = start,
  residual = function(x)
    local cube, below, above = {}, { [0] = 0 }, { [n + 1] = 0 }
    for j = 1, n do cube[j] = (x[j] + (j * h + 1))^3 end
    for j = 1, n do below[j] = below[j - 1] + j * h * cube[j] end
    for j = n, 1, -1 do above[j] = above[j + 1] + (1 - j * h) * cube[j] end
    local f = {}
    for k = 1, n do
      local t = k * h
      f[k] = x[k] + h / 2 * ((1 - t) * below[k] + t * above[k + 1])
    end
    return f
  end,
}
