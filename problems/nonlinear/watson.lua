-- The stationary point of Watson's fit of a polynomial s(t) to s' = 1 + s^2. n is 2 or more.
local n = option("n", 2)
assert(n >= 2, "watson needs n of 2 or more")
local start = {}
for k = 1, n do start[k] = 0 end

return nonlinear {
  start = start,
  residual = function(x)
    local w = x[2] - x[1]^2 - 1
    local f = { x[1] * (1 - 2 * w), w }
    for k = 3, n do f[k] = 0 end
    for i = 1, 29 do
      local t = i / 29
      local s, slope = x[1], 0
      for j = 2, n do
        s = s + t^(j - 1) * x[j]
        slope = slope + (j - 1) * t^(j - 2) * x[j]
      end
      local r = slope - s^2 - 1
      for k = 1, n do
        f[k] = f[k] + ((k - 1) * t^(k - 2) - 2 * t^(k - 1) * s) * r
      end
    end
    return f
  end,
}
