/* The steps of a multigrid cycle, which turns a residual b into an estimate x of the error.
 *
 * Smoothing is by damped Jacobi steps and not by Gauss-Seidel, so that all rows are independent and
 * every device and thread count does the same arithmetic. `inverse` is one over the sum of a row's
 * magnitudes, which bounds the spectrum by 1 with no estimate. It is 0 at nodes that are held.
 *
 * Needs what sparse.h does. */
#include "sparse.h"

/* A Jacobi step from x = 0. */
SOLVE_KERNEL(first_guess, (ROWS, GLOBAL const u16 *RESTRICT inverse, scalar damping,
                           GLOBAL const scalar *RESTRICT b, GLOBAL scalar *RESTRICT x))
{
    FOR_ROWS(row) store_all(x + row, damping * load_inverse(inverse + row) * load_all(b + row));
}

SOLVE_KERNEL(relax, (NETWORK, scalar damping, GLOBAL const scalar *RESTRICT b,
                     GLOBAL const scalar *RESTRICT x, GLOBAL scalar *RESTRICT next))
{
    FOR_ROWS(row)
    {
        const real left = load_all(b + row) - NETWORK_PRODUCT(row, x);
        store_all(next + row, load_all(x + row) + damping * load_inverse(inverse + row) * left);
    }
}

SOLVE_KERNEL(find_residual, (NETWORK, GLOBAL const scalar *RESTRICT b,
                             GLOBAL const scalar *RESTRICT x, GLOBAL scalar *RESTRICT residual))
{
    FOR_ROWS(row) store_all(residual + row, load_all(b + row) - NETWORK_PRODUCT(row, x));
}

/* Takes a vector to another level, and `adds` it to what is there or replaces that. */
SOLVE_KERNEL(transfer,
             (MATRIX, GLOBAL const scalar *RESTRICT from, GLOBAL scalar *RESTRICT to, i32 adds))
{
    FOR_ROWS(row)
    {
        const real moved = TRANSFERRED(row, from);
        store_all(to + row, adds ? load_all(to + row) + moved : moved);
    }
}
