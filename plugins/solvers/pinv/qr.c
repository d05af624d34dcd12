/* Modified Gram-Schmidt by blocks of columns. A *pass* multiplies a block by the inverse Cholesky
 * factor of its Gram matrix, and the block is then projected out of all later columns. No Gram
 * matrix of the whole is formed, so the condition number may approach 1 / epsilon. Every operation
 * on the columns is also applied to Y, which starts as the identity.
 *
 * Doing all of it twice would leave Q orthonormal to rounding. A pseudoinverse needs much less, so
 * second passes go only where survey.c finds that they matter. */
#include "solvers/pinv/qr.h"

#include "solvers/pinv/factor.h"

#include <math.h>

enum { MOST_PASSES = 4 };
/* Narrow blocks are better conditioned and waste less, but their products are slower, and on a GPU
 * each pass makes the host wait. */
enum { CPU_BLOCKS = SB_THIN, GPU_BLOCKS = 4, GPU_LEAST_WIDTH = 128 };
/* ||Q^T Q - I|| in units of least_loss: up to the first a block counts as orthonormal, and up to
 * the second it may be projected out of others. */
enum { ROUNDING_LOSS = 1, USABLE_LOSS = 100 };
/* What a repeated pass leaves is mostly rounding, which one more would not lessen. */
enum { SLACK_AFTER_REPEAT = 4 };

sb_orthogonaliser sb_orthogonaliser_new(sb_dense *dense, sb_probes *probes, sb_buffer *w,
                                        size_t rows)
{
    const size_t n = dense->order;
    const bool on_cpu = dense->job->traits->kind == SB_KIND_CPU;
    const size_t share = sb_pieces(n, (on_cpu ? CPU_BLOCKS : GPU_BLOCKS) * SB_ALIGNED) * SB_ALIGNED;
    const size_t width = MIN(n, on_cpu ? share : MAX(share, GPU_LEAST_WIDTH));
    return (sb_orthogonaliser){.dense = dense,
                               .probes = probes,
                               .w = w,
                               .r = sb_dense_scratch(dense, n * n),
                               .rough = sb_dense_scratch(dense, rows * width),
                               .overlaps = sb_dense_scratch(dense, n * width),
                               .gram = sb_dense_scratch(dense, width * width),
                               .factor = sb_dense_scratch(dense, width * width),
                               .width = width};
}

sb_qr sb_qr_begin(const sb_orthogonaliser *o, sb_view a, bool careful, sb_view q, sb_view y)
{
    const sb_qr qr = {.o = o,
                      .w = sb_view_of(o->w, a.rows, a.cols),
                      .q = q,
                      .r = sb_view_of(o->r, a.cols, a.cols),
                      .y = y,
                      .careful = careful,
                      .passes = 1};
    sb_copy(o->dense, a, qr.w);
    sb_clear(o->dense, o->r, a.cols * a.cols);
    sb_unit_columns(o->dense, NULL, y);
    return qr;
}

/* Columns `first` to `end`. */
typedef struct span {
    size_t first, end;
} span;

static sb_view columns_of(sb_view a, span columns)
{
    return sb_columns(a, columns.first, columns.end - columns.first);
}

static sb_view block_of(sb_view a, span rows, span columns)
{
    return sb_block(a, rows.first, columns.first, rows.end - rows.first,
                    columns.end - columns.first);
}

/* Leaves in o->factor the inverse of the Cholesky factor, and that in `u` unless it is NULL. If
 * rounding makes the Gram matrix indefinite, a shift gives a factor that still brings the block
 * within reach of the next pass (Fukaya et al., 2020). */
static bool factor_gram(const sb_orthogonaliser *o, sb_view block, const sb_view *u)
{
    sb_dense *dense = o->dense;
    const size_t width = block.cols;
    const sb_view gram = sb_view_of(o->gram, width, width);
    for (int shifted = 0; shifted < 2; shifted++) {
        sb_product(dense, sb_transposed(block), block, sb_upper(gram));
        if (shifted)
            sb_scale_diagonal(dense, gram, 1 + 4 * (double)width * dense->epsilon);
        if (sb_cholesky(dense, gram, dense->epsilon, 0, u, sb_view_of(o->factor, width, width)) ==
            width)
            return true;
    }
    return false;
}

/* Turns a block of W into one of Q. */
static bool first_pass(const sb_qr *qr, span block)
{
    const sb_orthogonaliser *o = qr->o;
    const size_t width = block.end - block.first;
    const span earlier = {0, block.first};
    const sb_view w = columns_of(qr->w, block), u = block_of(qr->r, block, block);
    const sb_view factor = sb_upper(sb_view_of(o->factor, width, width));
    const sb_view above = sb_view_of(o->overlaps, block.first, width);
    if (!factor_gram(o, w, &u))
        return false;
    sb_product(o->dense, w, factor, columns_of(qr->q, block));
    sb_multiply(o->dense, -1, sb_upper(block_of(qr->y, earlier, earlier)),
                block_of(qr->r, earlier, block), 0, above);
    sb_product(o->dense, above, factor, block_of(qr->y, earlier, block));
    sb_copy(o->dense, factor, block_of(qr->y, block, block));
    return true;
}

/* Another pass over a block of Q. */
static bool repeat_pass(const sb_qr *qr, span block)
{
    const sb_orthogonaliser *o = qr->o;
    const size_t width = block.end - block.first;
    const sb_view factor = sb_upper(sb_view_of(o->factor, width, width));
    const sb_view targets[] = {columns_of(qr->q, block),
                               block_of(qr->y, (span){0, block.end}, block)};
    if (!factor_gram(o, targets[0], NULL))
        return false;
    for (size_t i = 0; i < SB_COUNT(targets); i++) {
        const sb_view before = sb_view_of(o->rough, targets[i].rows, width);
        sb_copy(o->dense, targets[i], before);
        sb_product(o->dense, before, factor, targets[i]);
    }
    return true;
}

/* Projects Q's first `reach` columns out of a later block. Returns what that may add to the block's
 * own loss of orthogonality. */
static double project_again(const sb_qr *qr, span block, size_t reach)
{
    sb_dense *dense = qr->o->dense;
    const span reached = {0, reach};
    const sb_view basis = columns_of(qr->q, reached), q = columns_of(qr->q, block);
    const sb_view overlaps = sb_view_of(qr->o->overlaps, reach, q.cols);
    if (reach == 0)
        return 0;
    sb_product(dense, sb_transposed(basis), q, overlaps);
    sb_multiply(dense, -1, basis, overlaps, 1, q);
    sb_multiply(dense, -1, sb_upper(block_of(qr->y, reached, reached)), overlaps, 1,
                block_of(qr->y, reached, block));
    return pow(sb_probe_size(qr->o->probes, overlaps), 2);
}

/* The loss of orthogonality that rounding leaves in a block. */
static double least_loss(const sb_qr *qr, sb_view block)
{
    return qr->o->dense->epsilon * sqrt((double)block.rows * (double)block.cols);
}

/* Q = A Y has columns of length 1, so a long column of Y shows a small singular value of A. */
static bool shows_value_below(const sb_qr *qr, span block, double cut)
{
    const sb_view y = block_of(qr->y, (span){0, block.end}, block);
    return cut > 0 && !(cut * sb_probe_longest_column(qr->o->probes, y) < 1);
}

/* It leaves W alone. */
static bool take_block(sb_qr *qr, span block, double cut)
{
    const sb_view q = columns_of(qr->q, block);
    if (!first_pass(qr, block))
        return false;
    unsigned passes = 1;
    for (;; passes++) {
        if (shows_value_below(qr, block, cut))
            return false;
        const double loss = sb_probe_orthogonality(qr->o->probes, q) / least_loss(qr, q);
        if (block.first == 0)
            qr->orthonormal = loss <= ROUNDING_LOSS ? block.end : 0;
        if (loss <= USABLE_LOSS && (passes > 1 || !qr->careful))
            break;
        if (qr->careful)
            (void)project_again(qr, block, block.first);
        if (passes == MOST_PASSES || !repeat_pass(qr, block))
            return false;
    }
    if (passes > 1)
        sb_product(qr->o->dense, sb_transposed(q), columns_of(qr->w, block),
                   block_of(qr->r, block, block));
    qr->passes = MAX(qr->passes, passes);
    return true;
}

/* Moves into R what a block of Q explains of some columns of W. */
static void project_out(const sb_qr *qr, span block, span columns)
{
    const sb_view q = columns_of(qr->q, block), w = columns_of(qr->w, columns);
    const sb_view r = block_of(qr->r, block, columns);
    sb_product(qr->o->dense, sb_transposed(q), w, r);
    sb_multiply(qr->o->dense, -1, q, r, 1, w);
}

/* Without pivoting, the last columns before the rank runs out are nearly dependent, and a poor
 * basis. So a block is projected out of the far columns only once the next has been taken too.
 * Until then it costs little to give it back. */
bool sb_qr_extend(sb_qr *qr, size_t end, double cut)
{
    const size_t n = qr->w.cols;
    span held = {qr->done, qr->done};
    while (held.end < end) {
        const span next = {held.end, MIN(held.end + qr->o->width, end)};
        project_out(qr, held, next);
        if (!take_block(qr, next, cut)) {
            sb_multiply(qr->o->dense, 1, columns_of(qr->q, held), block_of(qr->r, held, next), 1,
                        columns_of(qr->w, next));
            qr->done = qr->held = held.first;
            qr->orthonormal = MIN(qr->orthonormal, qr->done);
            return false;
        }
        project_out(qr, held, (span){next.end, n});
        held = next;
    }
    qr->held = held.first;
    qr->done = end;
    return true;
}

double sb_qr_remainder_size(const sb_qr *qr)
{
    return sb_probe_remainder(qr->o->probes, columns_of(qr->q, (span){qr->held, qr->done}),
                              sb_qr_remainder(qr));
}

void sb_qr_settle(sb_qr *qr)
{
    project_out(qr, (span){qr->held, qr->done}, (span){qr->done, qr->w.cols});
    qr->held = qr->done;
}

/* The columns of Q and Y that are yet to be found serve as room. */
void sb_qr_reorder(sb_qr *qr, const sb_buffer *order, size_t count)
{
    sb_dense *dense = qr->o->dense;
    const span done = {0, qr->done}, rest = {qr->done, qr->done + count};
    sb_gather(dense, columns_of(qr->w, rest), order, columns_of(qr->q, rest));
    sb_copy(dense, columns_of(qr->q, rest), columns_of(qr->w, rest));
    sb_gather(dense, block_of(qr->r, done, rest), order, block_of(qr->y, done, rest));
    sb_copy(dense, block_of(qr->y, done, rest), block_of(qr->r, done, rest));
}

void sb_qr_clean_remainder(sb_qr *qr, sb_buffer *spare)
{
    const span done = {0, qr->done}, rest = {qr->done, qr->w.cols};
    const sb_view q = columns_of(qr->q, done), w = columns_of(qr->w, rest);
    const sb_view overlaps = sb_view_of(spare, q.cols, w.cols);
    sb_product(qr->o->dense, sb_transposed(q), w, overlaps);
    sb_multiply(qr->o->dense, -1, q, overlaps, 1, w);
    sb_add_parts(qr->o->dense, spare, 1, 1, block_of(qr->r, done, rest));
}

bool sb_qr_polish(sb_qr *qr, double slack)
{
    const size_t width = qr->o->width;
    const double least = least_loss(qr, sb_columns(qr->q, 0, MIN(width, qr->done)));
    for (unsigned pass = 2; pass <= MOST_PASSES; pass++) {
        const sb_qr_survey survey = sb_qr_survey_of(qr, pass == 2 ? slack : SLACK_AFTER_REPEAT);
        for (size_t k = 0; k * width < qr->done; k++) {
            const span block = {k * width, MIN((k + 1) * width, qr->done)};
            if (survey.askew[k] || survey.reach[k] > 0)
                qr->passes = MAX(qr->passes, pass);
            const double loss = project_again(qr, block, survey.reach[k]);
            if ((survey.askew[k] || !(loss <= least)) && !repeat_pass(qr, block))
                return false;
        }
        /* A projection leaves as much of the error as its basis lacks of being orthonormal. */
        if (survey.excess * USABLE_LOSS * least <= 1)
            break;
    }
    return true;
}

bool sb_orthogonalise(const sb_orthogonaliser *o, sb_view a, sb_view q, sb_view y)
{
    sb_qr qr = sb_qr_begin(o, a, false, q, y);
    return sb_qr_extend(&qr, a.cols, 0) && sb_qr_polish(&qr, 1);
}
