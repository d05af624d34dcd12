/* Runs a method in units that are taken from the problem at its start, so that norms, damping and
 * pivots are the same whatever units the user chose. An equation's unit is the size of its terms,
 * and an unknown's is the least change that moves some equation by that much. */
#include "jacobian.h"

#if SCALED

FUNCTION mask is_size(real size)
{
    return ge(size, splat(SMALLEST_NORMAL)) & is_finite(size);
}

/* Fills in the units and weights of a point at the user's x. The second pass is for equations whose
 * terms are all 0, and unknowns that only those hold. What is still unknown then is 1. */
OUTLINED void choose_units(TAPE tape, real *point)
{
    real f_and_j[F_AND_J], f_and_m[2 * N];
    const real *j = f_and_j + N;
    real *terms = f_and_m + N, *units = point + UNITS;
    linearise_unscaled(tape, point, f_and_j);
    magnitude(tape, point, f_and_m);
    for (int pass = 0; pass < 2; pass++) {
        EACH_LINE (k) {
            real least = splat(INFINITY);
            EACH_IN_COLUMN (i, k) {
                const real change = terms[i] / r_abs(j[i * STRIDE + k]);
                least = where(is_size(change), r_min(change, least), least);
            }
            units[k] = where(is_size(least), least, r_abs(point[k]));
        }
        EACH_LINE (i) {
            real sum = REAL(0);
            EACH_IN_ROW (k, i)
                sum += r_abs(j[i * STRIDE + k]) * units[k];
            terms[i] = where(is_size(terms[i]), terms[i], sum);
        }
    }
    EACH_LINE (k) {
        units[k] = where(is_size(units[k]), units[k], REAL(1));
        point[WEIGHTS + k] = where(is_size(terms[k]), LIT(1) / terms[k], REAL(1));
    }
}

OUTLINED void enter_units(TAPE tape, search *s)
{
    choose_units(tape, s->x);
    EACH_LINE (k) {
        s->x[k] /= s->x[UNITS + k];
        s->start[k] /= s->x[UNITS + k];
    }
}

#define SCALED_METHOD(method)                                                                      \
    FUNCTION void run_##method(TAPE tape, search *s)                                               \
    {                                                                                              \
        const mask valid = s->busy;                                                                \
        enter_units(tape, s);                                                                      \
        method(tape, s);                                                                           \
        take_last_look(tape, s, valid);                                                            \
        unscale(s->x, s->x);                                                                       \
    }

#else
#define SCALED_METHOD PLAIN_METHOD
#endif
