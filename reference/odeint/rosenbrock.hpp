/* odeint's Rosenbrock method of order 4, under its own controller. The library's stepper works on
 * uBLAS matrices, which cost more than the model. So if RODAS4 is set, a stepper with the same
 * coefficients on fixed-size arrays takes its place. It follows by_states() and by_time(). */
#include "../fixed-lu.hpp"
#include "model.hpp"

#include <boost/numeric/odeint/stepper/rosenbrock4_controller.hpp>
#include <optional>

/* d4 is the sum of a row of the method's matrix, which is negative. With Boost's sign, the order
 * falls on a model that depends on time. */
struct Coefficients : odeint::default_rosenbrock_coefficients<double> {
    const double d4 = -std::fabs(default_rosenbrock_coefficients::d4);
};

#if RODAS4
struct Stepper {
    using value_type = double;
    using time_type = double;
    using state_type = Array;
    using deriv_type = Array;
    using wrapped_state_type = odeint::state_wrapper<Array>;
    using wrapped_deriv_type = wrapped_state_type;
    using resizer_type = odeint::never_resizer;

    void do_step(Model *model, const Array &y, double t, Array &u, double h, Array &error)
    {
        const Coefficients c;
        const double times[] = {0, c.c2, c.c3, c.c4, 1, 1}, drifts[] = {c.d1, c.d2, c.d3, c.d4};
        const double a[6][5] = {{},
                                {c.a21},
                                {c.a31, c.a32},
                                {c.a41, c.a42, c.a43},
                                {c.a51, c.a52, c.a53, c.a54},
                                {c.a51, c.a52, c.a53, c.a54, 1}};
        const double b[6][5] = {{},
                                {c.c21},
                                {c.c31, c.c32},
                                {c.c41, c.c42, c.c43},
                                {c.c51, c.c52, c.c53, c.c54},
                                {c.c61, c.c62, c.c63, c.c64, c.c65}};
        const double rate = 1 / h;
        FixedLU lu;
        Array drift, stage, g[6];
        model->evaluate(by_states, y, t, &lu.a[0][0]);
        model->evaluate(by_time, y, t, drift.data());
        EACH_STATE(i) EACH_STATE(j) lu.a[i][j] = (i == j ? rate / c.gamma : 0) - lu.a[i][j];
        lu.factor();
#pragma GCC unroll 6
        for (int s = 0; s < 6; s++) {
            EACH_STATE(i) stage[i] = y[i] + combine(a[s], g, s, i);
            (*model)(stage, g[s], t + times[s] * h);
            EACH_STATE(i) g[s][i] += rate * combine(b[s], g, s, i);
            if (s < 4 && DEPENDS_ON_TIME)
                EACH_STATE(i) g[s][i] += h * drifts[s] * drift[i];
            lu.solve(g[s].data());
        }
        error = g[5];
        EACH_STATE(i) u[i] = stage[i] + error[i];
    }

    static double combine(const double *weights, const Array *g, int count, int i)
    {
        double sum = 0;
#pragma GCC unroll 5
        for (int j = 0; j < count; j++)
            sum += weights[j] * g[j][i];
        return sum;
    }
};

static Model *system_of(Model &model)
{
    return &model;
}
#else
using Stepper = odeint::rosenbrock4<double, Coefficients>;

static auto system_of(Model &model)
{
    using Vector = Stepper::state_type;
    return std::make_pair([&](const Vector &y, Vector &dydt, double t) { model(y, dydt, t); },
                          [&](const Vector &y, Stepper::matrix_type &dfdy, double t, Vector &dfdt) {
                              model.evaluate(by_states, y, t, &dfdy(0, 0));
                              model.evaluate(by_time, y, t, &dfdt[0]);
                          });
}
#endif

/* The controller predicts from the steps before, so it lasts from one restart to the next. */
struct Memory {
    std::optional<odeint::rosenbrock4_controller<Stepper>> controller;
#if RODAS4
    Array y;
#else
    Stepper::state_type y{SIZE};
#endif
};

extern "C" __attribute__((flatten)) int integrate(stretch *way)
{
    static thread_local Memory kept;
    Memory &memory = kept;
    if (way->restart)
        memory.controller.emplace(way->atol, way->rtol);
    Model model(*way);
    EACH_STATE(i) memory.y[i] = way->y[i];
    const int status = march(*way, [&](double &t, double &h) {
        return memory.controller->try_step(system_of(model), memory.y, t, h);
    });
    EACH_STATE(i) way->y[i] = memory.y[i];
    way->evaluations += model.evaluations;
    return status;
}
