-- 50 W/m^2 enters 1 m of steel, which makes another 20 W/m^3, and all of it leaves through 1 m of
-- foam. The top and bottom are insulated. The solution is quadratic in each material.
return fem {
  summary = "Heat through a wall of two materials, from a Gmsh file with physical groups",
  mesh = "wall.msh",
  conductivity = { steel = 50, foam = 0.5 },
  source = { steel = 20 },
  flux = { hot = 50 },
  boundary = { cold = 0 },
  exact = function(x) return where(lt(x, 1), 141.2 - x - x^2 / 5, 140 * (2 - x)) end,
}
