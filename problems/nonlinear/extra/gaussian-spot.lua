-- Fits a round Gaussian spot to a small image, as localisation microscopy does by the million.
-- x is the amplitude, the centre's column and row, the width and the background. The pixels are z1,
-- z2, ... by rows: give them in --inputs, or else they are simulated.
local side = option("side", 5, 3, 31)
local middle = (side - 1) / 2

local parameters = {
  amplitude = uniform(300, 700),
  column = uniform(middle - 0.5, middle + 0.5),
  row = uniform(middle - 0.5, middle + 0.5),
  width = uniform(0.18 * side, 0.24 * side),
  background = uniform(10, 50),
}
local pixels = {}
for k = 1, side * side do
  pixels[k] = { name = "z" .. k, column = (k - 1) % side, row = (k - 1) // side }
  parameters[pixels[k].name] = uniform(-1, 1)
end

local function brightness(x, pixel)
  local distance = (pixel.column - x[2])^2 + (pixel.row - x[3])^2
  return x[1] * exp(-distance / (2 * x[4]^2)) + x[5]
end

return nonlinear {
  goal = "least-squares",
  parameters = parameters,
  -- Each pixel's own draw becomes noise with the variance of a count of photons.
  simulate = function(p)
    local truth, image = { p.amplitude, p.column, p.row, p.width, p.background }, {}
    for _, pixel in ipairs(pixels) do
      local mean = brightness(truth, pixel)
      image[pixel.name] = mean + sqrt(3 * mean) * p[pixel.name]
    end
    return image
  end,
  start = function(p)
    local least, most = p.z1, p.z1
    for _, pixel in ipairs(pixels) do
      least, most = min(least, p[pixel.name]), max(most, p[pixel.name])
    end
    return { most - least, middle, middle, 0.2 * side, least }
  end,
  residual = function(x, p)
    local r = {}
    for k, pixel in ipairs(pixels) do r[k] = brightness(x, pixel) - p[pixel.name] end
    return r
  end,
}
