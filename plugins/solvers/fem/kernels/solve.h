/* The Dirichlet step, and conjugate gradients preconditioned by the diagonal.
 *
 * A launch has `parts` groups, or on the CPU work items. Each leaves its share of a sum in
 * sums[which * parts + part], and the next kernel adds the shares up, always in the same order.
 * So the host is needed only to see that the iteration is over. r and p are scaled to be near 1. */

enum { SUM_PQ, SUM_RZ, SUM_RR, SUM_NEXT_RZ, SUM_NEXT_RR, SUM_TERMS, SUM_ABS };

#if ON_CPU
#define SOLVE_KERNEL KERNEL
#define BEGIN_SUMS const int part = work_item(), parts = work_items(), me = 0
#define FOR_ROWS(row)                                                                              \
    for (i64 row = rows * work_item() / work_items(),                                              \
             last = rows * (work_item() + 1) / work_items();                                       \
         row < last; row++)
#define SUM_OVER_GROUP(x) (x)
#else
#define SOLVE_KERNEL(name, parameters) GROUP_KERNEL(name, SOLVE_GROUP, parameters)
#define BEGIN_SUMS                                                                                 \
    SHARED scalar shares[SOLVE_GROUP + 16];                                                        \
    const int part = group_id(), parts = group_count(), me = local_id()
#define FOR_ROWS(row) for (i64 row = work_item(); row < rows; row += work_items())
#define SUM_OVER_GROUP(x) sum_over_group(shares, me, x)

FUNCTION scalar sum_over_group(IN_SHARED scalar *shares, int me, scalar x)
{
    shares[me] = x;
    group_barrier();
    scalar sum = 0;
    if (me < 16) {
        for (int k = me; k < SOLVE_GROUP; k += 16)
            sum += shares[k];
        shares[SOLVE_GROUP + me] = sum;
    }
    group_barrier();
    sum = 0;
    for (int k = 0; k < 16; k++)
        sum += shares[SOLVE_GROUP + k];
    return sum;
}
#endif

FUNCTION scalar my_shares(GLOBAL const scalar *sums, int parts, int me)
{
    scalar sum = 0;
    for (int k = me; k < parts; k += SOLVE_GROUP)
        sum += sums[k];
    return sum;
}

#define TOTAL(which) SUM_OVER_GROUP(my_shares(sums + (which)*parts, parts, me))
#define LEAVE(which, x)                                                                            \
    do {                                                                                           \
        const scalar share = SUM_OVER_GROUP(x);                                                    \
        if (me == 0)                                                                               \
            sums[(which)*parts + part] = share;                                                    \
    } while (0)

#define SYSTEM                                                                                     \
    i64 rows, GLOBAL const i32 *RESTRICT row_starts, GLOBAL const i32 *RESTRICT columns,           \
        GLOBAL scalar *RESTRICT a, GLOBAL scalar *RESTRICT b, GLOBAL scalar *RESTRICT u,           \
        GLOBAL scalar *RESTRICT inverse, GLOBAL scalar *RESTRICT r, GLOBAL scalar *RESTRICT p,     \
        GLOBAL scalar *RESTRICT q, GLOBAL scalar *RESTRICT sums

SOLVE_KERNEL(dirichlet,
             (SYSTEM, GLOBAL const scalar *RESTRICT stiffness, GLOBAL const scalar *RESTRICT loads,
              GLOBAL const i32 *RESTRICT fixed, GLOBAL const scalar *RESTRICT boundary))
{
    FOR_ROWS(row)
    {
        scalar right = loads[row];
        for (int k = row_starts[row]; k < row_starts[row + 1]; k++) {
            const int column = columns[k];
            const scalar value =
                fixed[row] || fixed[column] ? (scalar)(column == row) : stiffness[k];
            a[k] = value;
            if (fixed[column])
                right -= stiffness[k] * boundary[column];
            if (column == row)
                inverse[row] = 1 / value;
        }
        b[row] = fixed[row] ? boundary[row] : right;
        u[row] = fixed[row] ? boundary[row] : 0;
    }
}

/* Starts again from the true residual, and sums the size of the terms that cancel in it. */
SOLVE_KERNEL(restart, (SYSTEM, GLOBAL const i32 *RESTRICT fixed, scalar scale))
{
    BEGIN_SUMS;
    scalar rz = 0, rr = 0, all_terms = 0, size = 0;
    FOR_ROWS(row)
    {
        scalar residual = b[row], terms = LIBM(fabs)(residual);
        for (int k = row_starts[row]; k < row_starts[row + 1]; k++) {
            residual -= a[k] * u[columns[k]];
            terms += LIBM(fabs)(a[k] * u[columns[k]]);
        }
        residual *= scale;
        terms = fixed[row] ? 0 : terms * scale;
        r[row] = residual;
        p[row] = residual * inverse[row];
        rz += residual * p[row];
        rr += residual * residual;
        all_terms += terms * terms;
        size += LIBM(fabs)(residual);
    }
    LEAVE(SUM_RZ, rz);
    LEAVE(SUM_RR, rr);
    LEAVE(SUM_TERMS, all_terms);
    LEAVE(SUM_ABS, size);
}

SOLVE_KERNEL(multiply, (SYSTEM))
{
    BEGIN_SUMS;
    scalar pq = 0;
    FOR_ROWS(row)
    {
        scalar sum = 0;
        for (int k = row_starts[row]; k < row_starts[row + 1]; k++)
            sum += a[k] * p[columns[k]];
        q[row] = sum;
        pq += p[row] * sum;
    }
    LEAVE(SUM_PQ, pq);
}

/* The sums of r swap places at each iteration: `now` is 0 or 2. Once r'r is within `goal`, further
 * iterations change nothing. */
SOLVE_KERNEL(advance, (SYSTEM, i32 now, scalar goal, scalar unscale, GLOBAL i32 *iterations))
{
    BEGIN_SUMS;
    const scalar above = TOTAL(SUM_RZ + now), below = TOTAL(SUM_PQ);
    const int busy = TOTAL(SUM_RR + now) > goal;
    const scalar alpha = above / below;
    scalar rz = 0, rr = 0;
    FOR_ROWS(row)
    {
        if (busy) {
            u[row] += alpha * p[row] * unscale;
            r[row] -= alpha * q[row];
        }
        rz += r[row] * (r[row] * inverse[row]);
        rr += r[row] * r[row];
    }
    LEAVE(SUM_NEXT_RZ - now, rz);
    LEAVE(SUM_NEXT_RR - now, rr);
    if (part == 0 && me == 0)
        *iterations += busy;
}

SOLVE_KERNEL(turn, (SYSTEM, i32 now))
{
    BEGIN_SUMS;
    (void)part;
    const scalar above = TOTAL(SUM_NEXT_RZ - now), below = TOTAL(SUM_RZ + now);
    const scalar beta = above / below;
    FOR_ROWS(row) p[row] = r[row] * inverse[row] + beta * p[row];
}
