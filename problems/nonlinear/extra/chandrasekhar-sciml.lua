-- chandrasekhar as NonlinearProblemLibrary 0.1.7 has it: the nodes are k / n.
local n = option("n", 10)
local c = 0.9
local start, m = {}, {}
for k = 1, n do start[k], m[k] = 1, k / n end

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
