-- Fletcher and Powell's helical valley. The only root is (1, 0, 0).

-- The angle of (a, b) in turns, from -1/4 to 3/4. atan2 would differ in the third quadrant.
local function turns(a, b)
  local right = atan(b / a) / (2 * pi)
  local on_axis = where(gt(b, 0), 0.25, where(lt(b, 0), -0.25, 0))
  return where(gt(a, 0), right, where(lt(a, 0), right + 0.5, on_axis))
end

return nonlinear {
  start = { -1, 0, 0 },
  residual = function(x)
    return {
      10 * (x[3] - 10 * turns(x[1], x[2])),
      10 * (sqrt(x[1]^2 + x[2]^2) - 1),
      x[3],
    }
  end,
}
