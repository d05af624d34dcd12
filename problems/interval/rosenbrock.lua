-- The least value is 0, where every x[i] is 1.
local n = option("n", 8, 2, 1024)

local box = {}
for i = 1, n do
  box[i] = { -5, 10 }
end

return objective {
  summary = "Rosenbrock's valley: a polynomial with a tridiagonal Hessian",
  box = box,
  value = function(x)
    local sum = 0
    for i = 1, n - 1 do
      sum = sum + (100 * (x[i + 1] - x[i]^2)^2 + (1 - x[i])^2)
    end
    return sum
  end,
}
