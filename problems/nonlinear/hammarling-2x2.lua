-- Hammarling's matrix square root: X X = A, with X read row by row. A root is (0.01, 50, 0, 0.01).
return nonlinear {
  start = { 1, 0, 0, 1 },
  residual = function(x)
    return {
      x[1] * x[1] + x[2] * x[3] - 1e-4, x[1] * x[2] + x[2] * x[4] - 1,
      x[3] * x[1] + x[4] * x[3], x[3] * x[2] + x[4] * x[4] - 1e-4,
    }
  end,
}
