return pinv {
  summary = "a unit triangle with -1 above the diagonal: no small pivot, yet nearly singular",
  generator = "triangular",
  aspect = option("aspect", 1),
  columns = option("columns", 0),
  scale = option("scale", 1),
}
