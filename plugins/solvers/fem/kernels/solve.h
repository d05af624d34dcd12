/* The steps of conjugate gradients on K u = F, with the residual r, its multigrid correction z, the
 * direction p and q = K p.
 *
 * A fixed node has an empty row and F = 0, so it keeps its value of u, which its neighbours read:
 * K needs no Dirichlet step. r is scaled to be near 1, so that its squares stay in range in f32.
 * There are few iterations, so the host forms the step lengths from the sums.
 *
 * Needs what sparse.h does. */
#include "sparse.h"

#define SUMS GLOBAL scalar *RESTRICT sums

/* The true residual. It leaves r'r, the sum of |r|, and the squared size of what cancels in r. */
SOLVE_KERNEL(restart, (MATRIX, GLOBAL const scalar *RESTRICT f, GLOBAL const scalar *RESTRICT u,
                       scalar scale, GLOBAL scalar *RESTRICT r, SUMS))
{
    BEGIN_SUMS;
    real squares = REAL(0), size = REAL(0), all_terms = REAL(0);
    FOR_ROWS(row)
    {
        const real own = load_all(u + row);
        real residual = load_all(f + row), terms = r_abs(residual);
        FOR_ENTRIES(at, row)
        {
            const real a = load_all(values + at), other = gather_by(u, columns + at, INDEX_I32, 1);
            residual -= a * (other - own);
            terms += r_abs(a) * (r_abs(other) + r_abs(own));
        }
        residual *= scale;
        terms *= scale;
        store_all(r + row, residual);
        squares += residual * residual;
        size += r_abs(residual);
        all_terms += terms * terms;
    }
    LEAVE(0, squares);
    LEAVE(1, size);
    LEAVE(2, all_terms);
}

/* Leaves r'z and the sum of |z|. */
SOLVE_KERNEL(weigh,
             (i64 rows, GLOBAL const scalar *RESTRICT r, GLOBAL const scalar *RESTRICT z, SUMS))
{
    BEGIN_SUMS;
    real product = REAL(0), size = REAL(0);
    FOR_ROWS(row)
    {
        product += load_all(r + row) * load_all(z + row);
        size += r_abs(load_all(z + row));
    }
    LEAVE(0, product);
    LEAVE(1, size);
}

/* With beta = 0, p need not have a value. */
SOLVE_KERNEL(turn,
             (i64 rows, GLOBAL const scalar *RESTRICT z, scalar beta, GLOBAL scalar *RESTRICT p))
{
    FOR_ROWS(row)
    {
        const real correction = load_all(z + row);
        store_all(p + row, beta == 0 ? correction : correction + beta * load_all(p + row));
    }
}

/* Leaves p'q. */
SOLVE_KERNEL(multiply, (MATRIX, GLOBAL const scalar *RESTRICT p, GLOBAL scalar *RESTRICT q, SUMS))
{
    BEGIN_SUMS;
    real energy = REAL(0);
    FOR_ROWS(row)
    {
        const real own = load_all(p + row), product = PRODUCT(row, p, own);
        store_all(q + row, product);
        energy += own * product;
    }
    LEAVE(0, energy);
}

/* Leaves r'r and the sum of |u|. */
SOLVE_KERNEL(advance, (i64 rows, GLOBAL const scalar *RESTRICT p, GLOBAL const scalar *RESTRICT q,
                       scalar alpha, scalar unscale, GLOBAL scalar *RESTRICT u,
                       GLOBAL scalar *RESTRICT r, SUMS))
{
    BEGIN_SUMS;
    real squares = REAL(0), size = REAL(0);
    FOR_ROWS(row)
    {
        const real moved = load_all(u + row) + alpha * load_all(p + row) * unscale;
        const real residual = load_all(r + row) - alpha * load_all(q + row);
        store_all(u + row, moved);
        store_all(r + row, residual);
        squares += residual * residual;
        size += r_abs(moved);
    }
    LEAVE(0, squares);
    LEAVE(1, size);
}
