-- Where a circle of radius r meets the line y = height. There is no root when |height| > r.
-- Every method solves the batch, so the conformance suite uses it.
return nonlinear {
  parameters = { r = uniform(1.3, 1.5), height = uniform(-0.3, 0.3) },
  start = { 1, 0.5 },
  residual = function(x, p)
    return { (x[1]^2 + x[2]^2 - p.r^2) / 4, x[2] - p.height }
  end,
}
