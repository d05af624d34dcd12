-- Problem 19 of Burkardt's collection. The only root is 0, where the Jacobian vanishes.
return nonlinear {
  start = { 3, 3 },
  residual = function(x)
    local square = x[1]^2 + x[2]^2
    return { square * x[1], square * x[2] }
  end,
}
