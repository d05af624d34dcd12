return pinv {
  summary = "zeros and a few ones, with empty rows and columns",
  generator = "sparse",
  aspect = option("aspect", 2 / 3),
  columns = option("columns", 0),
  scale = option("scale", 1),
}
