-- For the conformance suite: y = 1 / (1/y0 - t). The tasks that start at 1 end at t = 1, between
-- the two observations, and must not harm the others.
return ode {
  summary = "y' = y^2, which is infinite in finite time from some starts",
  parameters = { y0 = choice { -1, 0.25, 1 } },
  start = function(p) return { p.y0 } end,
  rhs = function(t, y) return { y[1]^2 } end,
  observe = { 0.5, 2 },
  error_limit = 20,
}
