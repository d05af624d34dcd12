/* A few vectors, the rows of v, times a matrix M, on the CPU. Packing M would take longer than such
 * a product, so these read it once, where it is. They always work on THIN vectors: if `count` is
 * less, the last is repeated. The driver defines THIN, THIN_ROWS and THIN_STRIP. */
#include "../prelude/moves.h"

#define VECTOR(i) ((i) < count ? (i) : count - 1)

/* c = alpha v M^T. A work item takes THIN_ROWS rows of M, and past the last one repeats it. */
KERNEL(thin_by_rows, (i32 count, i64 n, i64 k, scalar alpha, const scalar *v, i64 v_at, i64 v_ld,
                      const scalar *m, i64 m_at, i64 m_ld, scalar *c, i64 c_at, i64 c_ld))
{
#define EACH_ROW_OF_M(j) UNROLL for (int j = 0; j < THIN_ROWS; j++)
    i64 rows[THIN_ROWS];
    real sums[THIN][THIN_ROWS];
    EACH_ROW_OF_M(j)
    {
        const i64 row = THIN_ROWS * work_item() + j;
        rows[j] = row < n ? row : n - 1;
        UNROLL for (int i = 0; i < THIN; i++) sums[i][j] = REAL(0);
    }
    for (i64 d = 0; d < k; d += LANES) {
        const mask valid = first_lanes(k - d);
        real x[THIN_ROWS];
        EACH_ROW_OF_M(j)
        {
            const scalar *from = m + m_at + rows[j] * m_ld + d;
            prefetch_far(from + 2 * THIN_ROWS * m_ld);
            x[j] = load(from, valid);
        }
        UNROLL for (int i = 0; i < THIN; i++)
        {
            const real weight = load(v + v_at + VECTOR(i) * v_ld + d, valid);
            EACH_ROW_OF_M(j) sums[i][j] += weight * x[j];
        }
    }
    UNROLL for (int i = 0; i < THIN; i++)
    {
        EACH_ROW_OF_M(j) c[c_at + VECTOR(i) * c_ld + rows[j]] = alpha * sum_lanes(sums[i][j]);
    }
}

/* c = alpha v M. A work item takes THIN_STRIP columns of M, a few rows at a time, so that its sums
 * stay in the first cache. */
KERNEL(thin_by_columns, (i32 count, i64 n, i64 k, scalar alpha, const scalar *v, i64 v_at, i64 v_ld,
                         const scalar *m, i64 m_at, i64 m_ld, scalar *c, i64 c_at, i64 c_ld))
{
    enum { DEPTH = 8 };
    const i64 left = work_item() * THIN_STRIP,
              width = n - left < THIN_STRIP ? n - left : THIN_STRIP;
    real sums[THIN_STRIP / LANES][THIN];
    for (i64 j = 0; j < width; j += LANES)
        UNROLL for (int i = 0; i < THIN; i++) sums[j / LANES][i] = REAL(0);
    for (i64 top = 0; top < k; top += DEPTH) {
        scalar weights[DEPTH][THIN];
        for (int d = 0; d < DEPTH; d++)
            for (int i = 0; i < THIN; i++)
                weights[d][i] = top + d < k ? v[v_at + VECTOR(i) * v_ld + top + d] : 0;
        for (i64 j = 0; j < width; j += LANES) {
            const mask valid = first_lanes(width - j);
            real sum[THIN];
            UNROLL for (int i = 0; i < THIN; i++) sum[i] = sums[j / LANES][i];
            for (int d = 0; d < DEPTH && top + d < k; d++) {
                const scalar *from = m + m_at + (top + d) * m_ld + left + j;
                prefetch(from + DEPTH * m_ld);
                const real x = load(from, valid);
                UNROLL for (int i = 0; i < THIN; i++) sum[i] += weights[d][i] * x;
            }
            UNROLL for (int i = 0; i < THIN; i++) sums[j / LANES][i] = sum[i];
        }
    }
    for (i64 j = 0; j < width; j += LANES)
        for (int i = 0; i < THIN; i++)
            store(c + c_at + VECTOR(i) * c_ld + left + j, alpha * sums[j / LANES][i],
                  first_lanes(width - j));
}
