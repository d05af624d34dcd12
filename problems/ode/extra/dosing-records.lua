-- For the conformance suite: an event table, with a dose before an observation at one time, repeats,
-- an infusion, and a subject who is never observed. --inputs replaces the table.
return ode {
  summary = "oral and infused doses from a NONMEM-style event table",
  parameters = { ka = 1.5, CL = 4, V = 30 },
  start = { 0, 0 },
  rhs = function(t, y, p) return { -p.ka * y[1], p.ka * y[1] - p.CL / p.V * y[2] } end,
  records = "dosing-records.csv",
  error_limit = 100,
}
