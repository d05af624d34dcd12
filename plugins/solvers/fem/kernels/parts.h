/* What the solve's kernels share: loops over rows, and sums over all of them.
 *
 * A launch is divided into parts: work-groups, or on the CPU work items. Each has a run of rows and
 * leaves its share of each sum for the host to add up, so the order of the sums is always the same.
 * Vectors are padded with zeros to a multiple of ROW_SLICE rows.
 *
 * Needs ROW_SLICE and SOLVE_GROUP. */

#if ON_CPU
#define SOLVE_KERNEL KERNEL
#define PART work_item()
#define PARTS work_items()
#define MEMBER 0
#define BEGIN_SUMS
#define LEAVE(which, x) (sums[(which)*PARTS + PART] = (x))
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

/* A launch covers `rows` from `first_row` on. Both are multiples of ROW_SLICE. */
#define ROWS i64 first_row, i64 rows

#define PART_START(part) (first_row + rows / ROW_SLICE * (part) / PARTS * ROW_SLICE)
#define FOR_ROWS_BY(row, stride)                                                                   \
    for (i64 row = PART_START(PART) + MEMBER, last = PART_START(PART + 1); row < last;             \
         row += SOLVE_GROUP * (stride))

/* A row for each lane, or one for the whole work item. */
#define FOR_ROWS(row) FOR_ROWS_BY(row, LANES)
#define FOR_SINGLE_ROWS(row) FOR_ROWS_BY(row, 1)
