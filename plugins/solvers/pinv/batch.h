/* A batch of small matrices, which shares nothing with the routes for one large matrix. */
#ifndef SB_SOLVERS_PINV_BATCH_H
#define SB_SOLVERS_PINV_BATCH_H

#include "device/driver.h"

typedef struct sb_pinv_batch {
    uint64_t count; /* 0 if the case is one matrix. */
    uint64_t workers;
    size_t workspace_words; /* For each matrix in flight; 0 if they stay in registers. */
    sb_buffer *a, *x, *status, *rank, *workspace;
} sb_pinv_batch;

/* False, with nothing written, if the case is not a batch. */
bool sb_pinv_batch_source(sb_pinv_batch *batch, sb_job *job);
void sb_pinv_batch_prepare(sb_pinv_batch *batch, sb_job *job);
void sb_pinv_batch_run(const sb_pinv_batch *batch, sb_job *job);

#endif
