/* A few vectors, the rows of v, times a matrix M, on the CPU. Packing M would take longer than such
 * a product, so these read it once, where it is. They always work on THIN vectors: if `count` is
 * less, the last is repeated. The driver defines THIN and THIN_STRIP. */
#include "../prelude/moves.h"

#define VECTOR(i) ((i) < count ? (i) : count - 1)

/* c = alpha v M^T. A work item takes two rows of M. */
KERNEL(thin_by_rows, (i32 count, i64 n, i64 k, scalar alpha, const scalar *v, i64 v_at, i64 v_ld,
                      const scalar *m, i64 m_at, i64 m_ld, scalar *c, i64 c_at, i64 c_ld))
{
    const i64 first = 2 * work_item(), second = first + 1 < n ? first + 1 : first;
    real sums[THIN][2];
    UNROLL for (int i = 0; i < THIN; i++) sums[i][0] = sums[i][1] = REAL(0);
    for (i64 d = 0; d < k; d += LANES) {
        const mask valid = first_lanes(k - d);
        prefetch(m + m_at + (first + 2) * m_ld + d);
        prefetch(m + m_at + (first + 3) * m_ld + d);
        const real x = load(m + m_at + first * m_ld + d, valid);
        const real y = load(m + m_at + second * m_ld + d, valid);
        UNROLL for (int i = 0; i < THIN; i++)
        {
            const real weight = load(v + v_at + VECTOR(i) * v_ld + d, valid);
            sums[i][0] += weight * x;
            sums[i][1] += weight * y;
        }
    }
    UNROLL for (int i = 0; i < THIN; i++)
    {
        c[c_at + VECTOR(i) * c_ld + first] = alpha * sum_lanes(sums[i][0]);
        c[c_at + VECTOR(i) * c_ld + second] = alpha * sum_lanes(sums[i][1]);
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
