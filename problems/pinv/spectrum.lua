return pinv {
  summary = "prescribed singular values between random orthogonal factors",
  generator = "spectrum",
  condition = option("condition", 1e3),
  spectrum = option("spectrum", "geometric"),
  rank_fraction = option("rank_fraction", 1),
  noise = option("noise", 0),
  aspect = option("aspect", 2 / 3),
  columns = option("columns", 0),
  scale = option("scale", 1),
}
