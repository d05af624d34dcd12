/* The model as odeint wants it, and the loop of attempts that every stepper shares. It follows the
 * generated rhs(), SIZE, CONSTANTS, FIXED_STEP and the statuses. */
#include "stretch.h"

#include <algorithm>
#include <array>
#include <boost/numeric/odeint/stepper/controlled_step_result.hpp>
#include <cfloat>
#include <cmath>

namespace odeint = boost::numeric::odeint;

#define EACH_STATE(i) _Pragma("GCC unroll 16") for (int i = 0; i < SIZE; i++)

using Array = std::array<double, SIZE>;

/* Its own copy of the constants lets the compiler keep them in registers. */
struct Model {
    std::array<double, CONSTANTS> constants;
    int64_t evaluations = 0;

    explicit Model(const stretch &way)
    {
        std::copy_n(way.constants, CONSTANTS, constants.begin());
    }

    template <class State>
    void evaluate(void (*graph)(const double *, double *), const State &y, double t, double *out)
    {
        double in[1 + SIZE + CONSTANTS];
        in[0] = t;
        EACH_STATE(i) in[1 + i] = y[i];
#pragma GCC unroll 64
        for (int i = 0; i < CONSTANTS; i++)
            in[1 + SIZE + i] = constants[i];
        graph(in, out);
    }

    template <class State> void operator()(const State &y, State &dydt, double t)
    {
        evaluations++;
        evaluate(rhs, y, t, &dydt[0]);
    }
};

/* attempt(t, h) is a try_step. An accepted landing on the stop never shortens the step. */
template <class Attempt> int march(stretch &way, Attempt attempt)
{
    const double origin = way.t, stop = way.stop;
    double t = way.t, h = way.h;
    int64_t left = way.max_steps - way.attempts, taken = 0;
    while (t < stop && taken < left && h > 16 * DBL_EPSILON * std::fabs(t)) {
        const bool landing = 1.01 * h >= stop - t;
        double step = landing ? stop - t : h;
        const bool accepted = attempt(t, step) == odeint::success;
        taken++;
        if (accepted && landing)
            t = stop;
        else if (FIXED_STEP)
            t = origin + static_cast<double>(taken) * h;
        if (!FIXED_STEP)
            h = accepted && landing ? std::max(h, step) : step;
    }
    way.attempts += taken;
    way.h = h;
    return t >= stop ? OK : taken >= left ? MAX_STEPS : STEP_UNDERFLOW;
}
