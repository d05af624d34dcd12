-- Nimotuzumab: target-mediated disposition at quasi-steady state. Units: mg, L, h. The equations
-- and medians follow nlmixr's example after Rodriguez-Vera and others (2015); they are that
-- example's starting estimates. States: central amount, peripheral amount, total target.
local observe = { 1, 6, 24, 48, 96 }
for t = 168, 1680, 168 do observe[#observe + 1] = t end

return ode {
  summary = "target-mediated drug disposition with ten weekly doses",
  parameters = {
    CL = lognormal(0.001, 0.7), V1 = lognormal(1.45, 0.7), Q = lognormal(0.004, 0.3),
    V2 = lognormal(44, 0.3), Kss = lognormal(12, 0.7), kint = lognormal(0.3, 0.3),
    ksyn = lognormal(1, 0.3), kdeg = lognormal(7, 0.3), D = choice { 50, 100, 200, 400 },
  },
  nominal = { D = 200 },
  start = function(p) return { 0, 0, p.ksyn / p.kdeg } end,
  rhs = function(t, y, p)
    local c, target = y[1] / p.V1, y[3]
    local b = c - target - p.Kss
    local w = sqrt(b^2 + 4 * p.Kss * c)
    -- Two forms of one root, each free of cancellation on its side.
    local free = where(ge(b, 0), (b + w) / 2, 2 * p.Kss * c / (w - b))
    local bound = free / (p.Kss + free) * target
    local exchanged = p.Q * (free - y[2] / p.V2)
    return {
      -p.CL * free - exchanged - p.kint * p.V1 * bound,
      exchanged,
      p.ksyn - p.kdeg * target - (p.kint - p.kdeg) * bound,
    }
  end,
  doses = function(p)
    local doses = {}
    for week = 0, 9 do doses[week + 1] = { time = 168 * week, state = 1, amount = p.D } end
    return doses
  end,
  observe = observe,
  rtol = 1e-6, atol = 1e-9, first_step = 1e-2, error_limit = 20,
}
