-- The stationary points of Wood's function. All ones is one of three roots.
return nonlinear {
  start = { -3, -1, -3, -1 },
  residual = function(x)
    local u, v = x[2] - x[1]^2, x[4] - x[3]^2
    return {
      -200 * x[1] * u + x[1] - 1,
      200 * u + 20.2 * (x[2] - 1) + 19.8 * (x[4] - 1),
      -180 * x[3] * v + x[3] - 1,
      180 * v + 20.2 * (x[4] - 1) + 19.8 * (x[2] - 1),
    }
  end,
}
