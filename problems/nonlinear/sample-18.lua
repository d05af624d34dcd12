-- Problem 18 of Burkardt's collection. Every point of both axes is a singular root.

-- (1 - exp(-v^2)) / v without cancellation. At 0 it has the value and the slope of v.
local function g(v) return where(eq(v, 0), v, -expm1(-v^2) / v) end

return nonlinear {
  start = { 2, 2 },
  residual = function(x) return { x[2]^2 * g(x[1]), x[1] * g(x[2]) } end,
}
