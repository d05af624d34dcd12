-- For the conformance suite: a right-hand side that depends on t, doses into both states and two
-- at one time, an observation at the start, and schedules whose length differs between tasks.
return ode {
  summary = "two compartments with a varying infusion and a schedule for each patient",
  parameters = { k = loguniform(0.2, 20), dose = uniform(1, 3), visits = choice { 1, 3, 6 } },
  start = function(p) return { 0, 1 / p.k } end,
  rhs = function(t, y, p) return { 1 + sin(3 * t) - p.k * y[1], p.k * y[1] - y[2] } end,
  doses = function(p)
    return {
      { time = 0, state = 1, amount = p.dose },
      { time = 1, state = 1, amount = 1 },
      { time = 1, state = 2, amount = p.dose },
      { time = 2.5, state = 2, amount = 0.5 },
    }
  end,
  observe = function(p)
    local times = { 0 }
    for visit = 1, p.visits do times[visit + 1] = visit end
    return times
  end,
  error_limit = 20,
}
