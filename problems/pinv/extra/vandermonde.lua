return pinv {
  summary = "powers of evenly spaced points on [-1, 1]",
  generator = "vandermonde",
  aspect = option("aspect", 2 / 3),
  columns = option("columns", 0),
  scale = option("scale", 1),
}
