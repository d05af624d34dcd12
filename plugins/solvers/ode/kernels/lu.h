/* The linear systems of an implicit step, each lane its own. Lanes cannot index apart, so a row
 * exchange is a select over every candidate row: it is avoided where that is safe, and entries that
 * the model's structure leaves at zero are skipped.
 *
 * The driver defines `filled`, the pattern of the factors. */
#include "tasks.h"

#if IMPLICIT

/* Rows change places only for a pivot this many times larger. That bounds the multipliers, and
 * spares most steps the selects that an exchange costs in lane style. */
#define PIVOT_THRESHOLD 8

/* As `jacobian` leaves it, a row starts with the derivative by t. */
#define BY_TIME(m, i) (m)->entry[(i) * (STATES + 1)]
#define M(i, j) m->entry[(i) * (STATES + 1) + 1 + (j)]

/* Entries of the factors that are zero whichever rows are exchanged are never touched. */
#define FILLED(i, j) filled[(i)*STATES + (j)]
#define EACH_BELOW(i, k) EACH(i, k + 1, STATES) if (FILLED(i, k))
#define EACH_RIGHT(j, k) EACH(j, k + 1, STATES) if (FILLED(k, j))

/* a - b c. Left to itself, a compiler fuses other operations on the path with no exchange than on
 * the path with one, and a task would then round according to its neighbours. */
#define LESS(a, b, c) r_fma(-(b), c, a)

typedef struct {
    real entry[STATES * (STATES + 1)];
    integer pivot[STATES];
    int exchanged; /* Some lane has exchanged rows. */
} factors;

FUNCTION void exchange(mask m, real *a, real *b)
{
    const real old = *a;
    *a = where(m, *b, old);
    *b = where(m, old, *b);
}

/* Columns before k stay where they are, so `solve` makes each exchange as it comes to it. */
FUNCTION void choose_pivot(factors *m, int k)
{
    real largest = LIT(PIVOT_THRESHOLD) * r_abs(M(k, k));
    integer row = i_splat(k);
    EACH_BELOW(i, k)
    {
        row = i_where(gt(r_abs(M(i, k)), largest), i_splat(i), row);
        largest = r_max(r_abs(M(i, k)), largest);
    }
    m->pivot[k] = row;
    if (!any_lane(i_ne(row, i_splat(k))))
        return;
    m->exchanged = 1;
    EACH_BELOW(i, k)
    EACH(j, k, STATES) if (FILLED(k, j)) exchange(i_eq(row, i_splat(i)), &M(k, j), &M(i, j));
}

/* Turns J into the LU factors of shift I - J, with the reciprocals of the pivots. */
FUNCTION void factorise(factors *m, real shift)
{
    EACH(i, 0, STATES) EACH_STATE if (FILLED(i, j)) M(i, j) = i == j ? shift - M(i, j) : -M(i, j);
    m->exchanged = 0;
    EACH(k, 0, STATES)
    {
        choose_pivot(m, k);
        M(k, k) = LIT(1) / M(k, k);
        EACH_BELOW(i, k)
        {
            M(i, k) = M(i, k) * M(k, k);
            EACH_RIGHT(j, k) M(i, j) = LESS(M(i, j), M(i, k), M(k, j));
        }
    }
}

FUNCTION void solve(const factors *m, real *x)
{
    EACH(k, 0, STATES)
    {
        if (m->exchanged)
            EACH_BELOW(i, k) exchange(i_eq(m->pivot[k], i_splat(i)), &x[k], &x[i]);
        EACH_BELOW(i, k) x[i] = LESS(x[i], M(i, k), x[k]);
    }
    EACH(back, 0, STATES)
    {
        const int k = STATES - 1 - back;
        x[k] = x[k] * M(k, k);
        EACH(i, 0, k) if (FILLED(i, k)) x[i] = LESS(x[i], M(i, k), x[k]);
    }
}

#endif
