/* A workload of the pinv family. See docs/families/pinv.md. */
#ifndef SB_FAMILIES_PINV_PINV_H
#define SB_FAMILIES_PINV_PINV_H

#include "families/pinv/judge.h"

/* A workload's state. */
typedef struct sb_pinv_case {
    size_t rows, cols;   /* Of one matrix, as backends see it. */
    uint64_t batch;      /* 0 for one matrix that is no batch. */
    bool is_complex;     /* It is the real form of a complex matrix: see sb_matrix. */
    bool solving;        /* Every matrix is to be checked. */
    sb_pinv_judge judge; /* In a batch, only its settings are used. */
    uint8_t *outcomes;   /* The sb_outcome of each matrix in the last answer. */
    unsigned round;      /* Of `vary`, which has multiplied the input by 2^doublings. */
    int doublings;
} sb_pinv_case;

sb_status sb_pinv_verify(sb_workload *workload, const sb_answer *answer, sb_verdict *verdict,
                         sb_error *err);
sb_status sb_pinv_vary(sb_workload *workload, unsigned round, sb_error *err);
sb_status sb_pinv_print(sb_workload *workload, const sb_answer *answer, FILE *out, sb_error *err);

#endif
