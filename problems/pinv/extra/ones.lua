return pinv {
  summary = "all ones, of rank 1",
  generator = "ones",
  aspect = option("aspect", 2 / 3),
  columns = option("columns", 0),
  scale = option("scale", 1),
}
