-- Fits the four-parameter logistic curve of a drug screen to 12 doses, from 1 nM to 316 uM.
-- x is the bottom, the top, log10 of the dose of half effect in mol/l, and Hill's slope. The
-- responses are y1 to y12, in per cent: give them in --inputs, or else they are simulated.
local parameters = {
  bottom = uniform(5, 15),
  top = uniform(90, 110),
  log_ec50 = uniform(-7, -5.5),
  hill = uniform(0.7, 1.5),
}
local wells = {}
for k = 1, 12 do
  wells[k] = { name = "y" .. k, log_dose = -9 + (k - 1) / 2 }
  parameters[wells[k].name] = uniform(-3, 3)
end

local function response(x, well)
  return x[1] + (x[2] - x[1]) / (1 + exp(log(10) * x[4] * (x[3] - well.log_dose)))
end

return nonlinear {
  goal = "least-squares",
  parameters = parameters,
  -- Each response's own draw is its noise.
  simulate = function(p)
    local truth, plate = { p.bottom, p.top, p.log_ec50, p.hill }, {}
    for _, well in ipairs(wells) do plate[well.name] = response(truth, well) + p[well.name] end
    return plate
  end,
  start = function(p) return { p.y1, p.y12, -6.25, 1 } end,
  residual = function(x, p)
    local r = {}
    for k, well in ipairs(wells) do r[k] = response(x, well) - p[well.name] end
    return r
  end,
}
