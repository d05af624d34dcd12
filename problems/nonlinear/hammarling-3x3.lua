-- Hammarling's matrix square root: X X = A, with X read row by row. Some roots are not isolated.
local a = { 1e-4, 1, 0, 0, 1e-4, 0, 0, 0, 1e-4 }

return nonlinear {
  start = { 1, 0, 0, 0, 1, 0, 0, 0, 1 },
  residual = function(x)
    local f = {}
    for row = 0, 2 do
      for column = 1, 3 do
        local sum = 0
        for k = 0, 2 do sum = sum + x[3 * row + k + 1] * x[3 * k + column] end
        f[3 * row + column] = sum - a[3 * row + column]
      end
    end
    return f
  end,
}
