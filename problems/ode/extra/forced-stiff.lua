-- For the conformance suite: a stiff system that depends on t, takes a dose, and makes the LU
-- factorisation exchange rows. After each transient y1 follows 2 + cos t.
return ode {
  summary = "a stiff, forced oscillator whose iteration matrix needs pivoting",
  parameters = { rate = loguniform(50, 1000) },
  start = { 3, 1 },
  rhs = function(t, y, p)
    return { y[2] - 2, p.rate^2 * (2 + cos(t) - y[1]) - 3 * p.rate * (y[2] - 2) }
  end,
  doses = { { time = 1, state = 1, amount = 0.01 } },
  observe = { 0.5, 1, 2 },
  stiff = true,
  rtol = 1e-5, error_limit = 30,
}
