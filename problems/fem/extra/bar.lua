-- Three unit cubes in a row: a hexahedron, two prisms, and six pyramids. The last cube has nodes of
-- its own, so it needs -P merge=1.
return fem {
  summary = "A bar of hexahedra, prisms and pyramids, in two parts: use -P merge=1",
  mesh = "bar.msh",
  conductivity = { copper = 4, iron = 1 },
  source = 0,
  flux = { right = 4 },
  boundary = { left = 0 },
  exact = function(x) return where(lt(x, 1), x, 4 * x - 3) end,
}
