-- Where a circle of radius r meets the line y = x + offset. There is no root when
-- |offset| > sqrt(2) r. Every method solves the batch, so the conformance suite uses it.
return nonlinear {
  parameters = { r = uniform(1.3, 1.5), offset = uniform(-0.1, 0.1) },
  start = { 1, 1 },
  residual = function(x, p)
    return { (x[1]^2 + x[2]^2 - p.r^2) / 4, x[2] - x[1] - p.offset }
  end,
}
