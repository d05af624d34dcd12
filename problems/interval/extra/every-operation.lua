-- Each operation on x[1] and x[2] has a variable of its own as its weight, so that it appears by
-- itself in the gradient, and its derivatives in the Hessian.
local function operations(a, b)
  return {
    a + b, a - b, a * b, a / b, -a, a^2, a^3, a^6, a^-2, a^-3, a^0, a^b, a^2.5,
    3 * a, -3 * a, pi * a, const("0.1") * b, exp(b) * a,
    sqrt(a), exp(a), expm1(a), log(a), sin(a), cos(a), tan(a), atan(a), atan2(a, b), tanh(a),
    abs(a), min(a, b), max(a, b),
    where(lt(a, b), a * b, b), where(ge(a, 0), sqrt(a), b), where(eq(a, 0), 1, sin(a) / a),
  }
end

local box = { { 0.25, 1.5 }, { -3, 3 } }
for i = 1, #operations(1, 1) do
  box[i + 2] = { 1, 1 }
end

return objective {
  summary = "every operation that a problem file can write",
  box = box,
  value = function(x)
    local sum = 0
    for i, result in ipairs(operations(x[1], x[2])) do
      sum = sum + x[i + 2] * result
    end
    return sum
  end,
}
