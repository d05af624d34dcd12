-- Fractions of a population: susceptible, exposed, infectious and recovered, over a year in days.
-- Without the imported infections, 1e-6, the second wave of some members cannot be verified.
local observe = {}
for t = 14, 364, 14 do observe[#observe + 1] = t end

return ode {
  summary = "an SEIR epidemic with waning immunity",
  parameters = {
    R0 = loguniform(0.8, 16), sigma = loguniform(0.1, 2), gamma = loguniform(0.1, 1),
    omega = loguniform(0.001, 0.03),
  },
  nominal = { R0 = 3, sigma = 0.25, gamma = 0.2, omega = 0.005 },
  start = { 0.9999, 0, 1e-4, 0 },
  rhs = function(t, y, p)
    local exposed = (p.R0 * p.gamma * y[3] + 1e-6) * y[1]
    local infectious, recovered, waned = p.sigma * y[2], p.gamma * y[3], p.omega * y[4]
    return { waned - exposed, exposed - infectious, infectious - recovered, recovered - waned }
  end,
  observe = observe,
  rtol = 1e-6, atol = 1e-12, first_step = 1e-2, error_limit = 20,
}
