/* What the nonlinear family's tests share that run a backend. */
#ifndef SB_TESTS_NONLINEAR_RUNS_H
#define SB_TESTS_NONLINEAR_RUNS_H

#include "support/support.h"

#define QUICKLY "--samples 1 --no-roofline"

#define ON(test, backend) ((struct CMUnitTest){#test " on " backend, test, NULL, NULL, backend})

static inline size_t count_passes(const char *results, const char *options)
{
    size_t count = 0;
    for (size_t row = 0; row < csv_rows(results); row++)
        count += strcmp(csv_cell(results, row, "status"), "pass") == 0 &&
                 (!options || strcmp(csv_cell(results, row, "options"), options) == 0);
    return count;
}

#endif
