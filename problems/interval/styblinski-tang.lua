-- The least value is -39.1661657 n, where every x[i] is -2.9035340.
local n = option("n", 8, 1, 1024)

local box = {}
for i = 1, n do
  box[i] = { -5, 5 }
end

return objective {
  summary = "Styblinski and Tang's function: a quartic with a diagonal Hessian",
  box = box,
  value = function(x)
    local sum = 0
    for i = 1, n do
      sum = sum + (x[i]^4 - 16 * x[i]^2 + 5 * x[i])
    end
    return sum / 2
  end,
}
