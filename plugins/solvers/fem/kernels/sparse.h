/* What the solve's kernels share: products with sparse matrices, and sums over all rows.
 *
 * A lane has one row. So that lanes read neighbouring memory and leave the loop together, a matrix
 * is stored in slices of ROW_SLICE rows, padded to their longest, with the row fastest. Vectors are
 * padded to whole slices with zeros.
 *
 * A launch is divided into parts: work-groups, or on the CPU work items. Each has a run of rows and
 * leaves its share of each sum for the host to add up, so the order of the sums is always the same.
 *
 * Needs ROW_SLICE and SOLVE_GROUP. */
#include "../prelude/moves.h"

/* `starts` counts ROW_SLICE entries at a time. */
#define MATRIX                                                                                     \
    i64 rows, GLOBAL const i32 *RESTRICT starts, GLOBAL const i32 *RESTRICT columns,               \
        GLOBAL const scalar *RESTRICT values

#define FOR_ENTRIES(at, row)                                                                       \
    for (i64 at = (i64)starts[(row) / ROW_SLICE] * ROW_SLICE + (row) % ROW_SLICE,                  \
             end = (i64)starts[(row) / ROW_SLICE + 1] * ROW_SLICE;                                 \
         at < end; at += ROW_SLICE)

/* The sum of a_ij (x_j - level). The rows of a stiffness matrix sum to 0, so with x_i as the level
 * it needs no diagonal, and loses nothing to cancellation on a fine mesh or in a good conductor. */
FUNCTION real row_product(GLOBAL const i32 *starts, GLOBAL const i32 *columns,
                          GLOBAL const scalar *values, i64 row, GLOBAL const scalar *x, real level)
{
    real sum = REAL(0);
    FOR_ENTRIES(at, row)
    {
        prefetch(values + at + 512);
        prefetch(columns + at + 512);
        sum += load_all(values + at) * (gather_by(x, columns + at, INDEX_I32, 1) - level);
    }
    return sum;
}

#define PRODUCT(row, x, level) row_product(starts, columns, values, row, x, level)

#if ON_CPU
#define SOLVE_KERNEL KERNEL
#define PART work_item()
#define PARTS work_items()
#define MEMBER 0
#define BEGIN_SUMS
#define LEAVE(which, x) (sums[(which)*PARTS + PART] = sum_lanes(x))
#else
#define SOLVE_KERNEL(name, parameters) GROUP_KERNEL(name, SOLVE_GROUP, parameters)
#define PART group_id()
#define PARTS group_count()
#define MEMBER local_id()
#define BEGIN_SUMS SHARED scalar shares[SOLVE_GROUP]
#define LEAVE(which, x) leave_share(shares, MEMBER, x, sums + (which)*PARTS + PART)

FUNCTION void leave_share(IN_SHARED scalar *shares, int me, scalar x, GLOBAL scalar *to)
{
    shares[me] = x;
    group_barrier();
    for (int k = me + 16; me < 16 && k < SOLVE_GROUP; k += 16)
        shares[me] += shares[k];
    group_barrier();
    if (me == 0) {
        for (int k = 1; k < 16 && k < SOLVE_GROUP; k++)
            shares[0] += shares[k];
        *to = shares[0];
    }
    group_barrier();
}
#endif

#define FOR_ROWS(row)                                                                              \
    for (i64 row = rows / ROW_SLICE * PART / PARTS * ROW_SLICE + MEMBER,                           \
             last = rows / ROW_SLICE * (PART + 1) / PARTS * ROW_SLICE;                             \
         row < last; row += SOLVE_GROUP * LANES)
