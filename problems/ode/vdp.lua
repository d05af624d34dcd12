-- Solved explicitly on purpose: mild stiffness is what spreads the cost.
return ode {
  summary = "van der Pol's oscillator, from smooth to mildly stiff",
  parameters = { mu = loguniform(0.1, 100) },
  nominal = { mu = 5 },
  start = { 2, 0 },
  rhs = function(t, y, p) return { y[2], p.mu * (1 - y[1]^2) * y[2] - y[1] } end,
  observe = { 2, 4, 6, 8, 10, 12, 14, 16, 18, 20 },
  rtol = 1e-6, atol = 1e-9, first_step = 1e-3, error_limit = 1000,
}
