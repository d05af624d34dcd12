-- The least value is 0, at the origin.
local n = option("n", 8, 1, 1024)

local box = {}
for i = 1, n do
  box[i] = { -600, 600 }
end

return objective {
  summary = "Griewank's function: a product of cosines with a dense Hessian",
  box = box,
  value = function(x)
    local sum, product = 0, 1
    for i = 1, n do
      sum = sum + x[i]^2
      product = product * cos(x[i] / sqrt(i))
    end
    return 1 + sum / 4000 - product
  end,
}
