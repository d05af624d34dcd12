/* The Jacobian as a matrix, for the methods that pivot. It is stored by its band, as in lu.h, so
 * that a large sparse system fits a GPU thread's memory.
 *
 * The driver defines the band, LOWER and UPPER, and `jacobian`, which gives f and then J. */
#include "equations.h"
#include "lu.h"

enum { STRIDE = BAND_STRIDE(LOWER, UPPER), F_AND_J = N + BAND_ENTRIES(LOWER, UPPER) };

#define EACH_IN_ROW(k, i) for (int k = AT_LEAST(0, i - LOWER); k < AT_MOST(N, i + UPPER + 1); k++)
#define EACH_IN_COLUMN(i, k)                                                                       \
    for (int i = AT_LEAST(0, k - UPPER); i < AT_MOST(N, k + LOWER + 1); i++)

/* At the user's x, from one copy of the code however many methods ask. */
OUTLINED void linearise_unscaled(TAPE tape, const real *x, real *f_and_j)
{
    jacobian(tape, x, f_and_j);
}

#if SCALED
OUTLINED void linearise(TAPE tape, const real *point, real *f_and_j)
{
    real x[INPUTS];
    unscale(point, x);
    linearise_unscaled(tape, x, f_and_j);
    EACH_LINE (i) {
        f_and_j[i] *= point[WEIGHTS + i];
        EACH_IN_ROW (k, i)
            f_and_j[N + i * STRIDE + k] *= point[WEIGHTS + i] * point[UNITS + k];
    }
}
#else
#define linearise linearise_unscaled
#endif

/* J v */
OUTLINED void multiply(const real *j, const real *v, real *product)
{
    EACH_LINE (i) {
        real sum = REAL(0);
        EACH_IN_ROW (k, i)
            sum += j[i * STRIDE + k] * v[k];
        product[i] = sum;
    }
}

/* J' v */
OUTLINED void multiply_transposed(const real *j, const real *v, real *product)
{
    EACH_LINE (k) {
        real sum = REAL(0);
        EACH_IN_COLUMN (i, k)
            sum += j[i * STRIDE + k] * v[i];
        product[k] = sum;
    }
}
