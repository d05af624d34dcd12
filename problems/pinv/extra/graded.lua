return pinv {
  summary = "uniform entries whose rows and columns shrink over several decades",
  generator = "graded",
  decades = option("decades", 8),
  aspect = option("aspect", 2 / 3),
  columns = option("columns", 0),
  scale = option("scale", 1),
}
