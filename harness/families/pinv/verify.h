/* Judging a pseudoinverse, in f64 and with no plugin code. */
#ifndef SB_FAMILIES_PINV_VERIFY_H
#define SB_FAMILIES_PINV_VERIFY_H

#include "families/family.h"

/* What the last answer was found to be. */
typedef struct sb_pinv_measures {
    double rank;          /* The trace of X A, rounded. */
    double penrose[4];    /* The residuals of AXA = A, XAX = X, and the symmetry of AX and of XA. */
    double forward_error; /* NaN with no SVD. */
} sb_pinv_measures;

/* What the SVD says of the matrix. Without one, it is what the last answer implies. */
typedef struct sb_pinv_truth {
    size_t rank;
    size_t least_rank, most_rank; /* With the cut twice as high, and half as high. */
    double condition, most_condition;
    double sensitivity; /* The largest singular value over the gap at the cut. */
    double dropped;     /* The share of A's Frobenius norm that may lie below the cut. */
} sb_pinv_truth;

/* A workload's state. */
typedef struct sb_pinv_judge {
    double cutoff;
    bool use_svd;
    bool demanding; /* A conformance trial, in which only a loose method may reject its result. */
    unsigned round; /* Of `vary`, which has multiplied the matrix by 2^doublings. */
    int doublings;

    /* From the first answer on. Both matrices are those of 2^-exponent A. */
    bool ready, finite;
    int exponent;
    double *a, *reference;
    sb_pinv_truth truth;
    sb_pinv_measures measures;
    bool printable; /* The last answer was accepted. */
} sb_pinv_judge;

void sb_pinv_judge_free(void *memory);

sb_status sb_pinv_verify(sb_workload *workload, const sb_answer *answer, sb_verdict *verdict,
                         sb_error *err);

sb_status sb_pinv_vary(sb_workload *workload, unsigned round, sb_error *err);

#endif
