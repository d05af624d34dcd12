-- HIRES of the Test Set for IVP Solvers (Bari): how light shapes the growth of a plant.
return ode {
  summary = "eight stiff reactions of plant physiology",
  parameters = { k = loguniform(70, 1120), s = loguniform(0.000175, 0.0028) },
  nominal = { k = 280, s = 0.0007 },
  start = { 1, 0, 0, 0, 0, 0, 0, 0.0057 },
  rhs = function(t, y, p)
    local r = p.k * y[6] * y[8]
    return {
      -1.71 * y[1] + 0.43 * y[2] + 8.32 * y[3] + p.s,
      1.71 * y[1] - 8.75 * y[2],
      -10.03 * y[3] + 0.43 * y[4] + 0.035 * y[5],
      8.32 * y[2] + 1.71 * y[3] - 1.12 * y[4],
      -1.745 * y[5] + 0.43 * (y[6] + y[7]),
      -r + 0.69 * y[4] + 1.71 * y[5] - 0.43 * y[6] + 0.69 * y[7],
      r - 1.81 * y[7],
      -(r - 1.81 * y[7]),
    }
  end,
  observe = { 1, 5, 20, 100, 200, 321.8122 },
  stiff = true,
  rtol = 1e-6, atol = 1e-10, first_step = 1e-4, error_limit = 100,
}
