/* What kernels/rounding.h assumes of a device's arithmetic, and the test of those assumptions. */
#ifndef SB_SOLVERS_INTERVAL_ROUNDING_H
#define SB_SOLVERS_INTERVAL_ROUNDING_H

#include "device/driver.h"

typedef enum sb_rounding {
    SB_ROUNDING_BEST,
    SB_ROUNDING_DIRECTED,
    SB_ROUNDING_STEPPED
} sb_rounding;

static inline bool sb_on_cuda(void)
{
    return strcmp(sb_this_platform.name, "cuda") == 0;
}

void sb_define_rounding(sb_job *job, sb_rounding rounding);
/* Fails the job if the compiled program is not sound. */
void sb_probe_rounding(sb_job *job);

#endif
