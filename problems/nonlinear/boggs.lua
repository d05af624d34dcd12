-- Boggs's function. The roots are (0, 1), (-1 / sqrt(2), 3 / 2) and (-1, 2).
return nonlinear {
  start = { 1, 0 },
  residual = function(x) return { x[1]^2 - x[2] + 1, x[1] - cos(pi / 2 * x[2]) } end,
}
