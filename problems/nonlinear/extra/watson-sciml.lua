-- watson as NonlinearProblemLibrary 0.1.7 has it, which is a different and harder system.
return nonlinear {
  start = { 0, 0 },
  residual = function(x)
    local w = x[2] - x[1]^2 - 1
    local f = { x[1] * (1 - 2 * w), x[2] - x[2]^2 - 1 }
    for i = 1, 29 do
      local t = i / 29
      local s = x[1] + t * x[2]
      local r = 2 * x[2] - s^2 - 1
      f[1] = f[1] + (1 / t - 2 * s) * r
      f[2] = f[2] + (2 - 2 * t * s) * r
    end
    return f
  end,
}
