/* odeint's controlled Runge-Kutta pairs on std::array: dopri5, or rk78 if RK78 is set. */
#include "model.hpp"

#include <boost/numeric/odeint/stepper/controlled_runge_kutta.hpp>
#if RK78
#include <boost/numeric/odeint/stepper/runge_kutta_fehlberg78.hpp>
using Stepper = odeint::runge_kutta_fehlberg78<Array>;
#else
#include <boost/numeric/odeint/stepper/runge_kutta_dopri5.hpp>
using Stepper = odeint::runge_kutta_dopri5<Array>;
#endif

/* odeint's own norm, but it rejects a step that ends in NaN, where the default accepts it. */
struct Checker {
    double atol, rtol;

    template <class Algebra>
    double error(Algebra &, const Array &y, const Array &, const Array &estimate, double) const
    {
        double largest = 0, sum = 0;
        EACH_STATE(i)
        {
            const double share = std::fabs(estimate[i]) / (atol + rtol * std::fabs(y[i]));
            largest = std::max(largest, share);
            sum += share;
        }
        return sum < HUGE_VAL ? largest : DBL_MAX;
    }
};

extern "C" __attribute__((flatten)) int integrate(stretch *way)
{
    Model model(*way);
    Array y, slope;
    EACH_STATE(i) y[i] = way->y[i];
    EACH_STATE(i) slope[i] = way->slope[i];
    if (!RK78 && way->restart)
        model(y, slope, way->t);
    const auto system = [&](const Array &at, Array &dydt, double t) { model(at, dydt, t); };
    odeint::controlled_runge_kutta<Stepper, Checker> controlled(Checker{way->atol, way->rtol});
    const int status = march(*way, [&](double &t, double &h) {
        if (RK78) /* The last stage of dopri5 is the first of its next step. */
            model(y, slope, t);
#if FIXED_STEP
        controlled.stepper().do_step(system, y, slope, t, h);
        return odeint::success;
#else
        return controlled.try_step(system, y, slope, t, h);
#endif
    });
    EACH_STATE(i) way->y[i] = y[i];
    EACH_STATE(i) way->slope[i] = slope[i];
    way->evaluations += model.evaluations;
    return status;
}
