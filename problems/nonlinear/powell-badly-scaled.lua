-- Powell's badly scaled function. The roots are (1.098e-5, 9.106) and its mirror image.
return nonlinear {
  start = { 0, 1 },
  residual = function(x)
    return { 1e4 * x[1] * x[2] - 1, exp(-x[1]) + exp(-x[2]) - 1.0001 }
  end,
}
