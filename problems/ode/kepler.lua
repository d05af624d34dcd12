-- An orbit of eccentricity e from the mean anomaly M0. Members need small steps at different times,
-- which is what separates flat from nested.
local observe = {}
for t = 1, 20 do observe[t] = t end

return ode {
  summary = "Kepler orbits of different eccentricity and phase",
  parameters = { e = uniform(0, 0.9), M0 = uniform(0, 2 * pi) },
  nominal = { e = 0.5, M0 = 0 },
  start = function(p)
    -- Newton's method on Kepler's equation converges from the apocentre for every e below 1.
    local mean, a = p.M0 % (2 * pi), pi
    for _ = 1, 50 do
      local change = (a - p.e * sin(a) - mean) / (1 - p.e * cos(a))
      a = a - change
      if abs(change) < 1e-9 then break end
    end
    local b, r = sqrt(1 - p.e^2), 1 - p.e * cos(a)
    return { cos(a) - p.e, b * sin(a), -sin(a) / r, b * cos(a) / r }
  end,
  rhs = function(t, y, p)
    local square = y[1]^2 + y[2]^2
    local pull = -1 / (square * sqrt(square))
    return { y[3], y[4], pull * y[1], pull * y[2] }
  end,
  observe = observe,
  rtol = 1e-8, atol = 1e-8, first_step = 1e-3, error_limit = 1e5,
}
