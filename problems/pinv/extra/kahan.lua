return pinv {
  summary = "Kahan's triangle, whose rank column pivoting misses",
  generator = "kahan",
  aspect = option("aspect", 1),
  columns = option("columns", 0),
  scale = option("scale", 1),
}
