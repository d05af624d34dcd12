-- The least value is 0, at the origin.
local n = option("n", 8, 1, 1024)

local box = {}
for i = 1, n do
  box[i] = { const("-5.12"), const("5.12") }
end

return objective {
  summary = "Rastrigin's function: a sum of cosines with a diagonal Hessian",
  box = box,
  value = function(x)
    local sum = 10 * n
    for i = 1, n do
      sum = sum + (x[i]^2 - 10 * cos(2 * pi * x[i]))
    end
    return sum
  end,
}
