return pinv {
  summary = "a graph's Laplacian, which is singular",
  generator = "laplacian",
  graph = option("graph", "grid"),
  components = option("components", 1),
  decades = option("decades", 0),
  scale = option("scale", 1),
}
