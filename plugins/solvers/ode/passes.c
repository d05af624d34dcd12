#include "solvers/ode/passes.h"

#include <glib.h>

double sb_ode_flat_passes(const int32_t *attempts, const int32_t *order, size_t count,
                          unsigned width)
{
    double passes = 0;
    for (size_t group = 0; group < count; group += width) {
        int32_t most = 0;
        for (size_t i = group; i < MIN(count, group + width); i++)
            most = MAX(most, attempts[order ? (size_t)order[i] : i]);
        passes += most;
    }
    return passes;
}

double sb_ode_nested_passes(const int32_t *tally, const int32_t *first, size_t count,
                            unsigned width)
{
    double passes = 0;
    for (size_t group = 0; group < count; group += width) {
        for (int32_t stop = 0, most = 1; most > 0; stop++) {
            most = 0;
            for (size_t i = group; i < MIN(count, group + width); i++) {
                if (stop >= tally[i] - first[i])
                    continue;
                const int32_t *reached = &tally[first[i] + stop];
                most = MAX(most, reached[0] - (stop > 0 ? reached[-1] : 0));
            }
            passes += most;
        }
    }
    return passes;
}

double sb_ode_queue_passes(const int32_t *attempts, size_t count, unsigned width)
{
    g_autofree double *busy_until = g_new0(double, width);
    double passes = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned next = 0;
        for (unsigned lane = 1; lane < width; lane++)
            if (busy_until[lane] < busy_until[next])
                next = lane;
        busy_until[next] += attempts[i];
        passes = MAX(passes, busy_until[next]);
    }
    return passes;
}
