/* What the two methods share. They see a tall matrix, scaled so that nothing overflows. */
#ifndef SB_SOLVERS_PINV_SOLVER_H
#define SB_SOLVERS_PINV_SOLVER_H

#include "solvers/pinv/batch.h"
#include "solvers/pinv/factor.h"
#include "solvers/pinv/qr.h"
#include "solvers/pinv/skinny.h"

#include <solvebench/pinv.h>

/* What a run found. */
typedef struct sb_pinv_result {
    sb_pinv_status status;
    size_t rank;
    unsigned tier, passes, bands;
    bool by_symmetry, as_skinny, by_null_space;
    double condition;
    sb_residuals residuals;
} sb_pinv_result;

typedef struct sb_pinv_solver {
    sb_pinv_batch batch;
    sb_dense dense;
    sb_skinny skinny;
    size_t m, n; /* m >= n */
    bool wide;   /* The case's matrix is the transpose. */
    double cutoff;
    int exponent; /* The methods work on 2^-exponent times the input. */
    double norm;  /* Of that matrix: a lower estimate, from SB_QUICK_STEPS. */
    sb_buffer *input, *output, *status;
    sb_buffer *w; /* m n entries, made at first use. The output is scratch too, until formed. */
    bool w_is_scaled_input;
    sb_pinv_result result;

    /* Made by sb_pinv_reserve. */
    sb_probes probes;
    sb_orthogonaliser orthogonaliser;
    sb_buffer *q, *y, *order; /* m n entries, n n entries, and n integers. */
    int32_t *host_order;

    /* Made by the first run that reaches the second tier, and the third. */
    sb_buffer *z, *b; /* n n entries each. */
    sb_pivoting pivoting;
    sb_svd *svd;
    void *host_x;
} sb_pinv_solver;

/* Makes the room that every route but the skinny one needs, unless it is there. */
void sb_pinv_reserve(sb_pinv_solver *s);
/* Starts such a route, and sets s->norm. */
void sb_pinv_begin(sb_pinv_solver *s);

/* The scaled matrix, m x n. It may be kept in w: take sb_pinv_borrow_w to use that otherwise. */
sb_view sb_pinv_matrix(sb_pinv_solver *s);
sb_buffer *sb_pinv_borrow_w(sb_pinv_solver *s);
/* Where its pseudoinverse goes, n x m. */
sb_view sb_pinv_inverse(const sb_pinv_solver *s);

/* Whether a result with these residuals and this condition number is good. */
typedef bool sb_pinv_test(const sb_pinv_solver *s, const sb_residuals *residuals, double condition);
/* Estimates both for the inverse as it stands, records them, and applies the test. */
bool sb_pinv_certify(sb_pinv_solver *s, size_t rank, sb_pinv_test *test);

/* Forms an inverse that is yet to be certified, and returns its rank; or returns 0. */
size_t sb_pinv_by_symmetry(sb_pinv_solver *s);

/* Extends a factorization of the matrix, with pivoting, until it leaves no more than the cut, in
 * the 2-norm. Then forms an inverse that is yet to be certified, and returns its rank; or returns
 * 0. */
size_t sb_pinv_by_bands(sb_pinv_solver *s, sb_qr *qr);

void sb_pinv_paper(sb_pinv_solver *s);
void sb_pinv_robust(sb_pinv_solver *s);

#endif
