-- Dennis and Schnabel's line and circle. The roots are (0, 3) and (3, 0).
return nonlinear {
  start = { 1, 5 },
  residual = function(x) return { x[1] + x[2] - 3, x[1]^2 + x[2]^2 - 9 } end,
}
