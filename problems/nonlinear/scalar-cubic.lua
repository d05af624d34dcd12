-- A cubic with a simple root at 0 and a double root at 5.
return nonlinear {
  start = { 1 },
  residual = function(x) return { x[1] * (x[1] - 5)^2 } end,
}
