-- Freudenstein and Roth's function. The only root is (5, 4); |f| has a minimum near (11.4, -0.9).
return nonlinear {
  start = { 0.5, -2 },
  residual = function(x)
    return {
      x[1] - x[2]^3 + 5 * x[2]^2 - 2 * x[2] - 13,
      x[1] + x[2]^3 + x[2]^2 - 14 * x[2] - 29,
    }
  end,
}
