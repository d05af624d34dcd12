-- Powell's singular function. The only root is 0, where the Jacobian has rank 2.
return nonlinear {
  start = { 3, -1, 0, 1 },
  residual = function(x)
    return {
      x[1] + 10 * x[2],
      sqrt(5) * (x[3] - x[4]),
      (x[2] - 2 * x[3])^2,
      sqrt(10) * (x[1] - x[4])^2,
    }
  end,
}
