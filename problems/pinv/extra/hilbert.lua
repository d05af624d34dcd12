return pinv {
  summary = "Hilbert's matrix, whose singular values have no gap",
  generator = "hilbert",
  aspect = option("aspect", 1),
  columns = option("columns", 0),
  scale = option("scale", 1),
}
