/* For the peers that use fixed-lu.hpp. */
#ifndef SB_REFERENCE_BAND_H
#define SB_REFERENCE_BAND_H

#include <solvebench/kit.h>

/* Defines SIZE, BELOW and ABOVE for a graph whose outputs are an n x n matrix. */
static inline const char *band_definitions(sb_kit_job *job, const sb_graph *matrix, int n)
{
    int below = 0, above = 0;
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            if (matrix->outputs[i * n + j] == SB_ZERO_NODE)
                continue;
            below = i - j > below ? i - j : below;
            above = j - i > above ? j - i : above;
        }
    }
    return sb_kit_format(job, "#define SIZE %d\n#define BELOW %d\n#define ABOVE %d\n", n, below,
                         above);
}

#endif
