/* What cublas.c and cusolver.c share. Their calls wait for the queue, and then run at once. */
#ifndef SB_TESTS_SIMULATOR_MATRIX_H
#define SB_TESTS_SIMULATOR_MATRIX_H

#include "simulator.h"

/* Where the host keeps a column-major matrix on the device, or NULL if it cannot be one. */
static inline void *sim_matrix(const void *device, int64_t rows, int64_t columns, int64_t leading,
                               size_t entry_bytes)
{
    static double nothing;
    if (rows < 0 || columns < 0 || leading < MAX(rows, 1) || (uint64_t)device % entry_bytes != 0) {
        sim_refuse(SIM_INVALID_VALUE, "no matrix is %ld x %ld with columns %ld apart, at %p", rows,
                   columns, leading, device);
        return NULL;
    }
    if (rows == 0 || columns == 0)
        return &nothing;
    void *host =
        sim_bytes((uint64_t)device, (size_t)((columns - 1) * leading + rows) * entry_bytes);
    if (!host)
        sim.fault = sim_refuse(SIM_ILLEGAL_ADDRESS,
                               "out of bounds: a library is given a matrix of %ld x %ld at %p",
                               rows, columns, device);
    return host;
}

static inline double sim_entry(const void *matrix, int64_t at, size_t entry_bytes)
{
    return entry_bytes == 8 ? ((const double *)matrix)[at] : ((const float *)matrix)[at];
}

static inline void sim_set_entry(void *matrix, int64_t at, size_t entry_bytes, double value)
{
    if (entry_bytes == 8)
        ((double *)matrix)[at] = value;
    else
        ((float *)matrix)[at] = (float)value;
}

#endif
