/* The dense operations in which the pseudoinverse is written, on matrices that stay on the device.
 * Errors are the job's, and sticky. */
#ifndef SB_SOLVERS_PINV_DENSE_H
#define SB_SOLVERS_PINV_DENSE_H

#include "device/driver.h"

/* As a factor, a triangle holds its zeros, which a product may skip. As a result, only the triangle
 * is wanted, and the rest is left with any values. */
typedef enum sb_shape { SB_FULL, SB_UPPER, SB_LOWER } sb_shape;

/* Entry (i, j) is at `at + i * ld + j` in the buffer, or if `transposed` at `at + j * ld + i`. */
typedef struct sb_view {
    sb_buffer *buffer;
    size_t at, ld, rows, cols;
    bool transposed;
    sb_shape shape;
} sb_view;

static inline sb_view sb_view_of(sb_buffer *buffer, size_t rows, size_t cols)
{
    return (sb_view){.buffer = buffer, .ld = cols, .rows = rows, .cols = cols};
}

static inline sb_view sb_transposed(sb_view a)
{
    const sb_shape shape = a.shape == SB_FULL ? SB_FULL : a.shape == SB_UPPER ? SB_LOWER : SB_UPPER;
    return (sb_view){a.buffer, a.at, a.ld, a.cols, a.rows, !a.transposed, shape};
}

static inline sb_view sb_upper(sb_view a)
{
    a.shape = SB_UPPER;
    return a;
}

static inline sb_view sb_block(sb_view a, size_t row, size_t col, size_t rows, size_t cols)
{
    const size_t at = a.at + (a.transposed ? col * a.ld + row : row * a.ld + col);
    return (sb_view){a.buffer, at, a.ld, rows, cols, a.transposed, SB_FULL};
}

static inline sb_view sb_columns(sb_view a, size_t first, size_t count)
{
    return sb_block(a, 0, first, a.rows, count);
}

/* A square's diagonal, as one row. */
static inline sb_view sb_diagonal(sb_view a)
{
    return (sb_view){a.buffer, a.at, a.ld + 1, 1, a.rows, true, SB_FULL};
}

static inline size_t sb_pieces(size_t length, size_t piece)
{
    return (length + piece - 1) / piece;
}

static inline sb_arg sb_arg_size(size_t size)
{
    return sb_arg_i64((int64_t)size);
}

/* How a kernel takes a matrix. */
#define SB_VIEW_ARGS(a) sb_arg_buffer((a).buffer), sb_arg_size((a).at), sb_arg_size((a).ld)

/* A product with up to this many rows has kernels of its own. */
enum { SB_THIN = 8 };
/* Matrices are cut at multiples of this, which suits every kernel's tiles. */
enum { SB_ALIGNED = 64 };

/* Where products are done on a GPU: -P gemm. */
typedef enum sb_gemm { SB_GEMM_AUTO, SB_GEMM_LIBRARY, SB_GEMM_TILED } sb_gemm;

typedef struct sb_dense {
    sb_job *job;
    size_t entry_bytes;
    double epsilon;
    size_t order; /* The smaller side of the job's matrix. */
    unsigned team;
    sb_gemm gemm;
    void *library; /* The state of the backend's sb_blas. */
    bool library_open;
    sb_buffer *vector, *parts; /* Room for a diagonal, and for the parts of a maximum. */
    sb_buffer *spans;          /* And on a GPU for those of a product. */
    void *staging;             /* On the host, for what is read back. */
    size_t staging_bytes;
} sb_dense;

/* The stages of a job. */
void sb_dense_source(sb_dense *dense, sb_job *job);
void sb_dense_create(sb_dense *dense, size_t order);
void sb_dense_prepare(sb_dense *dense, size_t entries);
void sb_dense_release(sb_dense *dense);

sb_buffer *sb_dense_scratch(sb_dense *dense, size_t entries);
/* The work items that cover this many entries, at the kernels' RUN each. */
uint64_t sb_dense_runs(const sb_dense *dense, size_t entries);

/* c = alpha a b + beta c, where c overlaps neither, and is not read if beta is 0. */
void sb_multiply(sb_dense *dense, double alpha, sb_view a, sb_view b, double beta, sb_view c);

static inline void sb_product(sb_dense *dense, sb_view a, sb_view b, sb_view c)
{
    sb_multiply(dense, 1, a, b, 0, c);
}

/* `to` is not transposed. If `from` is SB_UPPER, what lies below its diagonal arrives as zeros. */
void sb_copy(sb_dense *dense, sb_view from, sb_view to);
/* Column j of `to` is column order[j] of `from`. `to` may be transposed if `from` is. */
void sb_gather(sb_dense *dense, sb_view from, const sb_buffer *order, sb_view to);
/* Makes a square symmetric from its upper triangle. Zeros on its diagonal become `for_zero`. */
void sb_mirror(sb_dense *dense, sb_view a, double for_zero);
/* Column j of `to` is column order[j] of the identity, or column j if `order` is NULL. */
void sb_unit_columns(sb_dense *dense, const sb_buffer *order, sb_view to);
/* c = beta c + the sum of `parts` matrices of its shape, which follow one another in `from`. */
void sb_add_parts(sb_dense *dense, const sb_buffer *from, size_t parts, double beta, sb_view c);
void sb_scale_diagonal(sb_dense *dense, sb_view a, double factor);
/* The first entries of a buffer, times sign 2^exponent. */
void sb_scale(sb_dense *dense, const sb_buffer *from, size_t entries, double sign, int exponent,
              sb_buffer *to);
/* `at` counts entries. */
void sb_write(sb_dense *dense, const double *from, size_t entries, sb_buffer *to, size_t at);
void sb_clear(sb_dense *dense, sb_buffer *buffer, size_t entries);

/* These wait for the device. After a failure they give NaN. */

/* The largest magnitude among the first entries of a buffer, or infinity if one is NaN. */
double sb_largest(sb_dense *dense, const sb_buffer *buffer, size_t entries);
void sb_read(sb_dense *dense, const sb_buffer *from, size_t entries, double *to);

typedef struct sb_trace {
    double sum, largest;
    size_t positive;
} sb_trace;

/* Sums up a square's diagonal, and leaves a copy of it in dense->vector. */
sb_trace sb_trace_of(sb_dense *dense, sb_view a);

#endif
