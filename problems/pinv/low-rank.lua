return pinv {
  summary = "a product of two integer matrices, of exactly half the full rank",
  generator = "integer-product",
  rank_fraction = option("rank_fraction", 0.5),
  aspect = option("aspect", 2 / 3),
  columns = option("columns", 0),
  scale = option("scale", 1),
}
