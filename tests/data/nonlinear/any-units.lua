-- Put in front of a problem file, this multiplies its equation k by the parameter "f" .. k, and its
-- unknown k by "u" .. k.
local plain = nonlinear
local function nonlinear(problem)
  local n, parameters = #problem.start, {}
  for k = 1, n do parameters["f" .. k], parameters["u" .. k] = 1, 1 end
  return plain {
    parameters = parameters,
    start = function(p)
      local x = {}
      for k = 1, n do x[k] = problem.start[k] * p["u" .. k] end
      return x
    end,
    residual = function(x, p)
      local y = {}
      for k = 1, n do y[k] = x[k] / p["u" .. k] end
      local f = problem.residual(y)
      for k = 1, n do f[k] = f[k] * p["f" .. k] end
      return f
    end,
  }
end
