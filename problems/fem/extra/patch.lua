-- The solution is a polynomial of the element's degree, so l2_error is that of the solver alone.
local p = option("order", 1)
local solid = option("dimension", 2) == 3
local function ramp(x, y, z) return (1 + x + 2 * y - z / 2) / 4 end
local slope_squared = (solid and 5.25 or 5) / 16
local function exact(x, y, z) return ramp(x, y, z)^p end

return fem {
  summary = "The patch test, on the square or with -P dimension=3 on the cube",
  mesh = solid and "cube" or "square",
  source = function(x, y, z) return -p * (p - 1) * slope_squared * ramp(x, y, z)^(p - 2) end,
  boundary = exact,
  exact = exact,
}
