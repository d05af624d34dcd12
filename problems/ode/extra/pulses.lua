-- For the conformance suite: a late start, switches that the parameters move, a daily pulse, and
-- lagged infusions that overlap. A backend sees them as more states, with no slope, and more doses.
local backward = option("backward", false)

return ode {
  summary = "two compartments fed by short pulses and overlapping infusions",
  parameters = { k = loguniform(0.02, 0.2), onset = uniform(11, 14), lag = uniform(0, 1) },
  t0 = backward and 16 or 10,
  start = { 1, 2 },
  rhs = function(t, y, p)
    local once = where(ge(t, p.onset), where(lt(t, p.onset + 0.125), 8, 0), 0)
    local daily = where(lt(t % 2, 0.25), 2, 0)
    return { once + daily - p.k * y[1], p.k * y[1] - 0.1 * abs(t - 13) * y[2] }
  end,
  doses = not backward and {
    { time = 10, state = 2, amount = 3, duration = 2 },
    { time = 11, state = 2, amount = 1, duration = 0.5 },
    { time = 12, state = 1, amount = 1 },
  } or nil,
  lag = function(p) return { [2] = p.lag } end,
  observe = backward and { 15, 12, 10 } or { 11.5, 12, 16 },
  error_limit = 100,
}
