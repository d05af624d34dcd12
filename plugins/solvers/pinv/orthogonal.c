/* Gram-Schmidt by blocks of columns. A pass projects the earlier blocks out of a block, and
 * multiplies it by the inverse Cholesky factor of its Gram matrix. It is repeated until a probe
 * finds the block orthonormal: once if the matrix is well conditioned, and most often twice if not.
 * No Gram matrix of the whole is formed, so the condition number may approach 1 / epsilon. Every
 * operation on the columns is also applied to y, which starts as the identity. */
#include "solvers/pinv/orthogonal.h"

#include "solvers/pinv/factor.h"

#include <math.h>

enum { MOST_PASSES = 4, LEAST_WIDTH = 128 };
/* Narrow blocks are better conditioned and more often need one pass, but their products are slower,
 * and on a GPU each pass makes the host wait. */
enum { CPU_BLOCKS = 4, GPU_BLOCKS = 2 };
/* With ||Q^T Q - I||^2 below this, one more pass is sure to leave nothing but rounding. */
#define NEARLY_ORTHONORMAL 1e-3

sb_orthogonaliser sb_orthogonaliser_new(sb_dense *dense, sb_probes *probes, sb_buffer *rough)
{
    const size_t n = dense->order;
    const size_t blocks = dense->job->traits->kind == SB_KIND_CPU ? CPU_BLOCKS : GPU_BLOCKS;
    const size_t share = sb_pieces(n, blocks * dense->leaf) * dense->leaf;
    const size_t width = MIN(n, MAX(share, LEAST_WIDTH));
    return (sb_orthogonaliser){dense,
                               probes,
                               rough,
                               sb_dense_scratch(dense, n * width),
                               sb_dense_scratch(dense, width * width),
                               width};
}

/* If rounding leaves the Gram matrix indefinite, a shift gives a factor that still brings the block
 * within reach of the next pass (Fukaya et al., 2020). */
static bool factor_gram(sb_dense *dense, sb_view block, sb_view gram, sb_view factor)
{
    for (int shifted = 0; shifted < 2; shifted++) {
        sb_product(dense, sb_transposed(block), block, sb_upper(gram));
        if (shifted)
            sb_scale_diagonal(dense, gram, 1 + 4 * (double)gram.rows * dense->epsilon);
        if (sb_cholesky(dense, gram, dense->epsilon, 0, false, factor) == gram.rows)
            return true;
    }
    return false;
}

/* q and y end with the block's columns. `from` is the block as it stands, in q or not yet. False
 * if the block has a singular value below the cut. */
static bool make_pass(const sb_orthogonaliser *o, sb_view from, bool in_q, double cut, sb_view q,
                      sb_view y)
{
    sb_dense *dense = o->dense;
    const size_t width = from.cols, done = q.cols - width;
    const sb_view room = sb_view_of(o->overlaps, q.cols, width);
    const sb_view overlaps = sb_block(room, 0, 0, done, width), basis = sb_columns(q, 0, done);
    const sb_view factor = sb_view_of(o->factor, width, width);
    sb_view rough = from;
    if (done > 0 || in_q) {
        rough = sb_view_of(o->rough, q.rows, width);
        sb_copy(dense, from, rough);
        sb_product(dense, sb_transposed(basis), rough, overlaps);
        sb_multiply(dense, -1, basis, overlaps, 1, rough);
    }
    if (!factor_gram(dense, rough, sb_block(room, done, 0, width, width), factor))
        return false;

    /* Before the first pass the block's columns of y are the identity's, which need no product. */
    const sb_view above = sb_block(y, 0, done, done, width),
                  own = sb_block(y, done, done, width, width);
    const sb_view spare = sb_block(room, done, 0, width, width);
    if (in_q)
        sb_product(dense, sb_upper(own), sb_upper(factor), sb_upper(spare));
    sb_copy(dense, sb_upper(in_q ? spare : factor), own);
    if (!(cut * sb_trace_of(dense, own).largest < 1))
        return false;
    sb_product(dense, rough, sb_upper(factor), sb_columns(q, done, width));

    const sb_view rough_above = sb_view_of(o->rough, done, width);
    if (in_q)
        sb_copy(dense, above, rough_above);
    sb_multiply(dense, -1, sb_upper(sb_block(y, 0, 0, done, done)), overlaps, in_q, rough_above);
    sb_product(dense, rough_above, sb_upper(factor), above);
    return true;
}

unsigned sb_orthogonalise(const sb_orthogonaliser *o, sb_view a, double cut, unsigned least_passes,
                          sb_view q, sb_view y)
{
    /* Each column adds this to what ||Q^T Q - I||^2 may be. */
    const double allowance = pow(2 * o->dense->epsilon, 2) * (double)a.rows;
    double spare = 0;
    unsigned most = 0;
    sb_unit_columns(o->dense, NULL, y);
    for (size_t done = 0; done < a.cols; done += o->width) {
        const size_t width = MIN(o->width, a.cols - done), end = done + width;
        const sb_view q_so_far = sb_columns(q, 0, end), y_so_far = sb_block(y, 0, 0, end, end);
        spare += allowance * (double)width;
        double loss = INFINITY;
        for (unsigned pass = 1; pass <= MOST_PASSES; pass++) {
            if (!make_pass(o, sb_columns(pass == 1 ? a : q, done, width), pass > 1, cut, q_so_far,
                           y_so_far))
                return 0;
            most = MAX(most, pass);
            if (loss <= NEARLY_ORTHONORMAL)
                break;
            loss = pow(sb_probe_orthogonality(o->probes, q_so_far, width), 2);
            /* What a repeated pass leaves is rounding, which one more would not lessen. */
            if (pass >= least_passes && loss <= (pass == 1 ? spare : 16 * spare)) {
                spare -= fmin(loss, spare);
                break;
            }
        }
    }
    return most;
}
