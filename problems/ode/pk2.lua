-- Two compartments and a gut, with a week of oral doses every tau hours. Units: mg, L, h.
local observe = { 0.5, 1, 2, 4, 8 }
for t = 12, 168, 12 do observe[#observe + 1] = t end

return ode {
  summary = "two-compartment pharmacokinetics with repeated oral doses",
  parameters = {
    ka = lognormal(1.5, 1), CL = lognormal(5, 0.5), V1 = lognormal(20, 0.7),
    Q = lognormal(15, 0.7), V2 = lognormal(80, 0.5), tau = choice { 8, 12, 24 },
  },
  start = { 0, 0, 0 },
  rhs = function(t, y, p)
    local absorbed, central = p.ka * y[1], y[2] / p.V1
    local exchanged = p.Q * (central - y[3] / p.V2)
    return { -absorbed, absorbed - p.CL * central - exchanged, exchanged }
  end,
  doses = function(p)
    assert(p.tau >= 0.01, "tau must be at least 0.01 hours")
    local doses = {}
    while #doses * p.tau < 168 do
      doses[#doses + 1] = { time = #doses * p.tau, state = 1, amount = 100 * p.tau / 12 }
    end
    return doses
  end,
  observe = observe,
  rtol = 1e-6, atol = 1e-9, first_step = 1e-2, error_limit = 50,
}
