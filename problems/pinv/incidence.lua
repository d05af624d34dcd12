return pinv {
  summary = "a graph's incidence matrix, with a row for each vertex",
  generator = "incidence",
  graph = option("graph", "grid"),
  components = option("components", 1),
  decades = option("decades", 0),
  scale = option("scale", 1),
}
