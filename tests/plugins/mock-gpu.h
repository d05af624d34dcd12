/* A stand-in for CUDA's driver or HIP's runtime, and for NVML. It has memory and runs no kernels.
 * A call that breaks a documented rule of the real one fails. */
#ifndef SB_TESTS_PLUGINS_MOCK_GPU_H
#define SB_TESTS_PLUGINS_MOCK_GPU_H

#include <stdbool.h>
#include <stdint.h>

typedef struct mock_state {
    int live;   /* Contexts, streams, events, modules and buffers. */
    bool busy;  /* Work has been queued and not waited for. */
    bool fault; /* Set by the test: the next wait reports that a kernel failed. */
    unsigned launches, groups, group;
    int64_t first_argument;
    void *second_argument;
} mock_state;

enum { MOCK_MEMORY_BYTES = 16 << 20, MOCK_MILLIJOULES_PER_LAUNCH = 3 };

extern mock_state mock;

#endif
