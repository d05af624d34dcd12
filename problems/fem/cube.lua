local function exact(x, y, z) return sin(pi * x) * sin(pi * y) * sin(pi * z) + x end

return fem {
  summary = "Poisson's equation on jittered tetrahedra of the unit cube",
  mesh = "cube",
  source = function(x, y, z) return 3 * pi^2 * sin(pi * x) * sin(pi * y) * sin(pi * z) end,
  boundary = exact,
  exact = exact,
}
