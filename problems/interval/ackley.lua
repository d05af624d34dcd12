-- The least value is 0, at the origin, where the function is not smooth.
local n = option("n", 8, 1, 1024)

local box = {}
for i = 1, n do
  box[i] = { const("-32.768"), const("32.768") }
end

return objective {
  summary = "Ackley's function: exponentials of sums, with a dense Hessian",
  box = box,
  value = function(x)
    local squares, cosines = 0, 0
    for i = 1, n do
      squares = squares + x[i]^2
      cosines = cosines + cos(2 * pi * x[i])
    end
    return 20 + exp(1) - 20 * exp(const("-0.2") * sqrt(squares / n)) - exp(cosines / n)
  end,
}
