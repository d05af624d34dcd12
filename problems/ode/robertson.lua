-- ROBER of the Test Set for IVP Solvers (Bari), with each rate up to ten times larger or smaller.
return ode {
  summary = "Robertson's stiff reaction over eleven decades of time",
  parameters = { k1 = loguniform(0.004, 0.4), k2 = loguniform(3e6, 3e8), k3 = loguniform(1e3, 1e5) },
  nominal = { k1 = 0.04, k2 = 3e7, k3 = 1e4 },
  start = { 1, 0, 0 },
  rhs = function(t, y, p)
    local slow, fast = p.k1 * y[1] - p.k3 * y[2] * y[3], p.k2 * y[2]^2
    return { -slow, slow - fast, fast }
  end,
  observe = { 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11 },
  stiff = true,
  rtol = 1e-6, atol = 1e-14, first_step = 1e-6, error_limit = 30,
}
