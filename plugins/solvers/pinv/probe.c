#include "solvers/pinv/probe.h"

#include <math.h>

enum { PROBES = SB_THIN, SEED = 20221348 };
/* The work items of a GPU that share the sum over one vector. */
enum { GPU_PARTS = 128 };

void sb_probes_prepare(sb_probes *probes, sb_dense *dense, size_t longer)
{
    const size_t entries = PROBES * longer;
    probes->dense = dense;
    g_autofree char *values = g_try_malloc_n(entries, dense->entry_bytes);
    if (values == NULL) {
        sb_job_fail(dense->job, SB_ERR_MEMORY, "no memory for vectors of length %zu", longer);
        return;
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (size_t i = 0; i < entries; i++) {
        const double radius = sqrt(-2 * log(1 - g_rand_double(random)));
        const double value = radius * cos(2 * G_PI * g_rand_double(random));
        const float single = (float)value;
        memcpy(values + i * dense->entry_bytes,
               dense->entry_bytes == 8 ? (const void *)&value : &single, dense->entry_bytes);
    }
    probes->gaussian = sb_job_constant(dense->job, values, entries * dense->entry_bytes);
    for (size_t i = 0; i < SB_COUNT(probes->blocks); i++)
        probes->blocks[i] = sb_dense_scratch(dense, entries);
    probes->sums = sb_dense_scratch(dense, 2 * PROBES * GPU_PARTS);
}

static sb_view gaussian(const sb_probes *probes, size_t length)
{
    return sb_view_of(probes->gaussian, PROBES, length);
}

/* Applies factor * M to each vector, into one of the blocks. */
static sb_view apply_scaled(sb_probes *probes, double factor, sb_view m, sb_view vectors, int block)
{
    const sb_view result = sb_view_of(probes->blocks[block], vectors.rows, m.rows);
    sb_multiply(probes->dense, factor, vectors, sb_transposed(m), 0, result);
    return result;
}

static sb_view apply(sb_probes *probes, sb_view m, sb_view vectors, int block)
{
    return apply_scaled(probes, 1, m, vectors, block);
}

typedef struct squares {
    double apart[PROBES], own[PROBES]; /* For each vector, |u - v|^2 and |v|^2. */
} squares;

static squares sum_squares(sb_probes *probes, sb_view u, sb_view v)
{
    sb_job *job = probes->dense->job;
    const size_t parts = job->traits->kind == SB_KIND_CPU ? 1 : GPU_PARTS;
    SB_LAUNCH(job, "squares", PROBES * parts, 0, sb_arg_size(PROBES), sb_arg_size(u.cols),
              sb_arg_buffer(u.buffer), sb_arg_buffer(v.buffer), sb_arg_size(parts),
              sb_arg_buffer(probes->sums));
    double shares[2 * PROBES * GPU_PARTS];
    sb_read(probes->dense, probes->sums, 2 * parts * PROBES, shares);
    squares sums = {0};
    for (size_t i = 0; i < PROBES * parts; i++) {
        sums.apart[i / parts] += shares[2 * i];
        sums.own[i / parts] += shares[2 * i + 1];
    }
    return sums;
}

/* If u - v is E applied to the Gaussian block, this estimates ||E||_F. `size` gets that of v. */
static double distance(sb_probes *probes, sb_view u, sb_view v, double *size)
{
    const squares sums = sum_squares(probes, u, v);
    double apart = 0, own = 0;
    for (size_t i = 0; i < PROBES; i++) {
        apart += sums.apart[i];
        own += sums.own[i];
    }
    if (size != NULL)
        *size = isfinite(own) ? sqrt(own / PROBES) : (double)NAN;
    return sqrt(apart / PROBES);
}

static double relative_distance(sb_probes *probes, sb_view u, sb_view v)
{
    double size = 0;
    return distance(probes, u, v, &size) / size;
}

double sb_probe_norm(sb_probes *probes, sb_view a, unsigned steps)
{
    sb_view vectors = gaussian(probes, a.cols);
    double lengths[PROBES] = {0}, longest = sqrt((double)a.cols), estimate = 0;
    for (int pass = 0; pass < 2 * (int)steps && longest > 0; pass++) {
        /* Dividing by the last length keeps the vectors within range. */
        const double divisor = longest;
        vectors = apply_scaled(probes, 1 / divisor, a, vectors, pass % 2);
        a = sb_transposed(a);
        const squares sums = sum_squares(probes, vectors, vectors);
        longest = estimate = 0;
        for (size_t i = 0; i < vectors.rows; i++) {
            const double length = sqrt(sums.own[i]);
            if (!isfinite(length))
                return (double)INFINITY;
            if (lengths[i] > 0)
                estimate = fmax(estimate, length * divisor / lengths[i]);
            longest = fmax(longest, length);
            lengths[i] = length;
        }
    }
    return estimate;
}

static double size_of(sb_probes *probes, sb_view vectors)
{
    double size = 0;
    (void)distance(probes, vectors, vectors, &size);
    return size;
}

double sb_probe_size(sb_probes *probes, sb_view a)
{
    const sb_view image = apply(probes, a, gaussian(probes, a.cols), 0);
    return size_of(probes, image);
}

double sb_probe_longest_column(sb_probes *probes, sb_view a)
{
    const sb_view images = apply(probes, sb_transposed(a), gaussian(probes, a.rows), 0);
    g_autofree double *entries = g_new(double, PROBES *a.cols);
    sb_read(probes->dense, images.buffer, PROBES * a.cols, entries);
    double longest = 0;
    for (size_t j = 0; j < a.cols; j++) {
        double sum = 0;
        for (size_t i = 0; i < PROBES; i++)
            sum += entries[i * a.cols + j] * entries[i * a.cols + j];
        longest = isnan(sum) ? (double)INFINITY : fmax(longest, sum);
    }
    return sqrt(longest / PROBES);
}

double sb_probe_remainder(sb_probes *probes, sb_view q, sb_view a)
{
    const sb_view image = apply(probes, a, gaussian(probes, a.cols), 0);
    return distance(probes, apply(probes, q, apply(probes, sb_transposed(q), image, 1), 2), image,
                    NULL);
}

size_t sb_probe_right_rows(sb_probes *probes, sb_view q, sb_view a, sb_view b, double tolerance)
{
    const size_t rows = b.rows;
    const sb_view omega = gaussian(probes, a.cols), image = apply(probes, a, omega, 0);
    g_autofree double *right = g_new(double, PROBES *rows), *given = g_new(double, PROBES *rows);
    double spare = PROBES * pow(tolerance * size_of(probes, image), 2);
    sb_read(probes->dense, apply(probes, sb_transposed(q), image, 1).buffer, PROBES * rows, right);
    sb_read(probes->dense, apply(probes, b, omega, 2).buffer, PROBES * rows, given);
    for (size_t i = 0; i < rows; i++) {
        for (size_t p = 0; p < PROBES; p++)
            spare -= pow(given[p * rows + i] - right[p * rows + i], 2);
        if (!(spare >= 0))
            return i;
    }
    return rows;
}

double sb_probe_orthogonality(sb_probes *probes, sb_view q)
{
    const sb_view omega = gaussian(probes, q.cols), image = apply(probes, q, omega, 0);
    return distance(probes, apply(probes, sb_transposed(q), image, 1), omega, NULL);
}

void sb_probe_apply(sb_probes *probes, sb_view m, const sb_view *then, double *vectors)
{
    sb_write(probes->dense, vectors, PROBES * m.cols, probes->blocks[0], 0);
    sb_view image = apply(probes, m, sb_view_of(probes->blocks[0], PROBES, m.cols), 1);
    if (then != NULL)
        image = apply(probes, *then, image, 2);
    sb_read(probes->dense, image.buffer, PROBES * image.cols, vectors);
}

double sb_probe_asymmetry(sb_probes *probes, sb_view a)
{
    const sb_view omega = gaussian(probes, a.cols);
    return relative_distance(probes, apply(probes, sb_transposed(a), omega, 0),
                             apply(probes, a, omega, 1));
}

sb_residuals sb_probe_residuals(sb_probes *probes, sb_view a, sb_view x, size_t rank)
{
    const sb_view at = sb_transposed(a), xt = sb_transposed(x);
    const sb_view omega = gaussian(probes, a.cols), psi = gaussian(probes, a.rows);
    sb_residuals r = {0};

    const sb_view a_omega = apply(probes, a, omega, 0), xa = apply(probes, x, a_omega, 1);
    r.axa = relative_distance(probes, apply(probes, a, xa, 2), a_omega);
    if (rank == a.cols)
        r.identity = relative_distance(probes, xa, omega);

    /* XAX - X is probed through its transpose, which shares two products with XA - (XA)^T. */
    const sb_view xt_omega = apply(probes, xt, omega, 0), xa_t = apply(probes, at, xt_omega, 2);
    const double right = distance(probes, xa, xa_t, NULL);
    r.xax = relative_distance(probes, apply(probes, xt, xa_t, 1), xt_omega);

    const sb_view ax = apply(probes, a, apply(probes, x, psi, 0), 1);
    const double left = distance(probes, ax, apply(probes, xt, apply(probes, at, psi, 0), 2), NULL);
    r.symmetry = (left > right || isnan(left) ? left : right) / sqrt((double)rank);
    return r;
}
