/* The steps of conjugate gradients on K u = F, with the residual r, its multigrid correction z, the
 * direction p and q = K p.
 *
 * K is read where the assembly left it, in full precision, so the preconditioner's rounding never
 * reaches the answer. Its rows sum to 0, so a product is a sum of differences from the row's own
 * node, which loses nothing to cancellation on a fine mesh or in a good conductor. A fixed node's
 * row counts as empty, so it keeps its value of u, which its neighbours read.
 *
 * K and F are multiplied by `k_scale`, and r is scaled to be near 1, so that squares stay in range
 * in f32. There are few iterations, so the host forms the step lengths from the sums.
 *
 * Needs what parts.h does. */
#include "../prelude/moves.h"
#include "parts.h"

#define SUMS GLOBAL scalar *RESTRICT sums

/* K, F and u have `unknowns` rows, with no padding. */
#define SYSTEM                                                                                     \
    ROWS, i64 unknowns, GLOBAL const i32 *RESTRICT fixed, GLOBAL const i32 *RESTRICT starts,       \
        GLOBAL const i32 *RESTRICT columns, GLOBAL const scalar *RESTRICT stiffness,               \
        scalar k_scale
#define IS_FREE(row) (row < unknowns && !fixed[row])

/* The true residual. It leaves r'r, the sum of |r|, and the squared size of what cancels in r. */
SOLVE_KERNEL(restart, (SYSTEM, GLOBAL const scalar *RESTRICT f, GLOBAL const scalar *RESTRICT u,
                       scalar scale, GLOBAL scalar *RESTRICT r, SUMS))
{
    BEGIN_SUMS;
    scalar squares = 0, size = 0, all_terms = 0;
    FOR_SINGLE_ROWS(row)
    {
        scalar residual = 0, terms = 0;
        if (IS_FREE(row)) {
            residual = k_scale * f[row];
            terms = LIBM(fabs)(residual);
            for (i64 at = starts[row]; at < starts[row + 1]; at++) {
                const scalar a = k_scale * stiffness[at] * (columns[at] != row);
                const scalar other = u[columns[at]];
                residual -= a * (other - u[row]);
                terms += LIBM(fabs)(a) * (LIBM(fabs)(other) + LIBM(fabs)(u[row]));
            }
        }
        residual *= scale;
        terms *= scale;
        r[row] = residual;
        squares += residual * residual;
        size += LIBM(fabs)(residual);
        all_terms += terms * terms;
    }
    LEAVE(0, squares);
    LEAVE(1, size);
    LEAVE(2, all_terms);
}

/* Leaves r'z and the sum of |z|. */
SOLVE_KERNEL(weigh, (ROWS, GLOBAL const scalar *RESTRICT r, GLOBAL const scalar *RESTRICT z, SUMS))
{
    BEGIN_SUMS;
    real product = REAL(0), size = REAL(0);
    FOR_ROWS(row)
    {
        product += load_all(r + row) * load_all(z + row);
        size += r_abs(load_all(z + row));
    }
    LEAVE(0, sum_lanes(product));
    LEAVE(1, sum_lanes(size));
}

/* With beta = 0, p need not have a value. */
SOLVE_KERNEL(turn, (ROWS, GLOBAL const scalar *RESTRICT z, scalar beta, GLOBAL scalar *RESTRICT p))
{
    FOR_ROWS(row)
    {
        const real correction = load_all(z + row);
        store_all(p + row, beta == 0 ? correction : correction + beta * load_all(p + row));
    }
}

/* Leaves p'q. */
SOLVE_KERNEL(multiply, (SYSTEM, GLOBAL const scalar *RESTRICT p, GLOBAL scalar *RESTRICT q, SUMS))
{
    BEGIN_SUMS;
    scalar energy = 0;
    FOR_SINGLE_ROWS(row)
    {
        scalar product = 0;
        if (IS_FREE(row)) {
            for (i64 at = starts[row]; at < starts[row + 1]; at++)
                product += k_scale * stiffness[at] * (p[columns[at]] - p[row]);
        }
        q[row] = product;
        energy += p[row] * product;
    }
    LEAVE(0, energy);
}

/* Leaves r'r and the sum of |u|. */
SOLVE_KERNEL(advance, (ROWS, i64 unknowns, GLOBAL const scalar *RESTRICT p,
                       GLOBAL const scalar *RESTRICT q, scalar alpha, scalar unscale,
                       GLOBAL scalar *RESTRICT u, GLOBAL scalar *RESTRICT r, SUMS))
{
    BEGIN_SUMS;
    real squares = REAL(0), size = REAL(0);
    FOR_ROWS(row)
    {
        const mask exists = first_lanes(unknowns - row);
        const real moved = load(u + row, exists) + alpha * load_all(p + row) * unscale;
        const real residual = load_all(r + row) - alpha * load_all(q + row);
        store(u + row, moved, exists);
        store_all(r + row, residual);
        squares += residual * residual;
        size += r_abs(moved);
    }
    LEAVE(0, sum_lanes(squares));
    LEAVE(1, sum_lanes(size));
}
