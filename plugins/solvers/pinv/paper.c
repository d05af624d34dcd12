/* The method of Stanojević, Kazakovtsev, Stanimirović, Rezova and Shkaberina (2022): Courrieu's
 * formula, over a recursive generalized Cholesky factorization and Strassen's block inversion. */
#include "solvers/pinv/solver.h"

#include <math.h>

/* The method forms A^T A and squares an inverse, so its error grows as the square of the condition
 * number and its residuals as the cube. These are half of what the harness allows. */
static bool within_its_bounds(const sb_pinv_solver *s, const sb_residuals *r, double condition)
{
    const double epsilon = s->dense.epsilon, floor = sqrt((double)s->m);
    const double square = condition * condition, cube = square * condition;
    const double residual_bound = 5 * epsilon * (cube + floor);
    return epsilon * cube <= 1e-3 && condition * s->cutoff <= 0.5 &&
           r->xax <= 5 * epsilon * (square + floor) && r->axa <= residual_bound &&
           r->symmetry <= residual_bound && r->identity <= residual_bound;
}

void sb_pinv_paper(sb_pinv_solver *s)
{
    sb_dense *dense = &s->dense;
    sb_pinv_begin(s);
    const size_t m = s->m, n = s->n;
    const sb_view a = sb_pinv_matrix(s), g = sb_view_of(s->output, n, n);
    sb_product(dense, sb_transposed(a), a, sb_upper(g));
    const double tolerance = fmax((double)m * dense->epsilon, pow(dense->epsilon, 2.0 / 3));

    /* L is the rows of U whose pivots were accepted. The zero rows stay in place, with ones on the
     * diagonal of L L^T: X is the same, and L is still a triangle. */
    const sb_view l = sb_upper(sb_view_of(s->y, n, n)), inverse = sb_view_of(s->q, n, n);
    sb_clear(dense, l.buffer, n * n);
    const size_t rank =
        sb_cholesky(dense, g, 0, tolerance * sb_trace_of(dense, g).largest, &l, inverse);
    sb_product(dense, l, sb_transposed(l), sb_upper(inverse));
    sb_mirror(dense, inverse, 1);
    sb_block_inverse(dense, inverse, s->output);

    /* X = L^T (M^2 (L A^T)) */
    const sb_view squared = g, l_at = sb_view_of(s->q, n, m);
    sb_product(dense, inverse, sb_transposed(inverse), sb_upper(squared));
    sb_mirror(dense, squared, 0);
    sb_product(dense, l, sb_transposed(a), l_at);
    const sb_view inner = sb_view_of(sb_pinv_borrow_w(s), n, m);
    sb_product(dense, squared, l_at, inner);
    sb_product(dense, sb_transposed(l), inner, sb_pinv_inverse(s));

    /* Without pivoting no tolerance is safe, so it cannot vouch for a rank below n. */
    if (!sb_pinv_certify(s, rank, within_its_bounds))
        s->result.status = SB_PINV_REJECTED;
    else
        s->result.status = rank == n ? SB_PINV_SOLVED : SB_PINV_UNCLAIMED;
}
