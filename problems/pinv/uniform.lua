return pinv {
  summary = "entries uniform on (-1, 1), with two thirds as many columns as rows",
  generator = "uniform",
  aspect = option("aspect", 2 / 3),
  columns = option("columns", 0),
  scale = option("scale", 1),
}
