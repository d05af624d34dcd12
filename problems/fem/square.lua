local function exact(x, y) return sin(pi * x) * sin(pi * y) + x end

return fem {
  summary = "Poisson's equation on jittered triangles of the unit square",
  mesh = "square",
  source = function(x, y) return 2 * pi^2 * sin(pi * x) * sin(pi * y) end,
  boundary = exact,
  exact = exact,
}
