/* Judging one pseudoinverse, in f64 and with no plugin code. */
#ifndef SB_FAMILIES_PINV_JUDGE_H
#define SB_FAMILIES_PINV_JUDGE_H

#include "families/family.h"

#include <math.h>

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

/* It serves one matrix, and keeps that one's SVD between answers. */
typedef struct sb_pinv_judge {
    double cutoff;
    bool use_svd;
    bool demanding; /* A conformance trial, in which only a loose method may reject its result. */

    /* From the first answer on. Both matrices are those of 2^-exponent A. */
    bool ready, finite;
    int exponent;
    double *a, *reference;
    sb_pinv_truth truth;
    double least_work; /* In flops. */
    bool measured;     /* The last answer has `measures`. */
    sb_pinv_measures measures;
} sb_pinv_judge;

void sb_pinv_judge_clear(sb_pinv_judge *judge);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sb_pinv_judge, sb_pinv_judge_clear)

/* What a backend says of a matrix. */
typedef struct sb_pinv_claim {
    const sb_array *a, *x;
    double status, rank;     /* The rank is NaN if it gives none. */
    const sb_answer *answer; /* For its secret and its class. */
} sb_pinv_claim;

/* Fills all of the verdict but its metrics. Follow it with sb_algebra_rest. */
sb_status sb_pinv_judge_claim(sb_pinv_judge *judge, const sb_pinv_claim *claim, sb_verdict *verdict,
                              sb_error *err);

static inline double sb_pinv_worst(const double penrose[4])
{
    return fmax(fmax(penrose[0], penrose[1]), fmax(penrose[2], penrose[3]));
}

#endif
