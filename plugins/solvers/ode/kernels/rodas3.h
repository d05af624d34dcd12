/* The Rosenbrock method Rodas3 (Sandu and others, 1997), of order 3(2) and stiffly accurate. */

#define ERROR_ORDER 3
#define ERROR_SCALE(a) REAL(1)

/* Rows change places only for a pivot this many times larger. That bounds the multipliers, and
 * spares most steps the selects that an exchange costs in lane style. */
#define PIVOT_THRESHOLD 8

/* As `jacobian` leaves it, a row starts with the derivative by t. */
#define BY_TIME(i) m->entry[(i) * (STATES + 1)]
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

/* The stages are at t, t, t + d and t + d, and the weights of d df/dt are 1/2, 3/2, 0 and 0. */
FUNCTION void first_stages(TAPE tape, const tasks *s, real d, real rate, factors *m, real *k1,
                           real *k2)
{
    real in[ARGUMENTS];
    gather_arguments(s, s->t, s->y, in);
    rhs(tape, in, k1);
    jacobian(tape, in, m->entry);
    factorise(m, rate + rate);
    EACH_STATE
    {
        k2[j] = AUTONOMOUS ? k1[j] : k1[j] + LIT(1.5) * d * BY_TIME(j);
        k1[j] = AUTONOMOUS ? k1[j] : k1[j] + LIT(0.5) * d * BY_TIME(j);
    }
    solve(m, k1);
    EACH_STATE k2[j] = k2[j] + LIT(4) * rate * k1[j];
    solve(m, k2);
}

/* The third or the fourth stage: leaves it in e, and adds it to u. */
FUNCTION void next_stage(TAPE tape, const tasks *s, const factors *m, const real *memory, real rate,
                         attempt *a)
{
    slope_at(tape, s, a->end, a->u, a->e);
    EACH_STATE a->e[j] = a->e[j] + rate * memory[j];
    solve(m, a->e);
    EACH_STATE a->u[j] = a->u[j] + a->e[j];
}

FUNCTION void take_steps(TAPE tape, const tasks *s, attempt *a)
{
    factors m[VECTORS];
    real rate[VECTORS], memory[VECTORS][STATES];
    EACH_VECTOR
    {
        real k1[STATES], k2[STATES];
        rate[v] = LIT(1) / a[v].d;
        first_stages(tape, &s[v], a[v].d, rate[v], &m[v], k1, k2);
        EACH_STATE
        {
            a[v].u[j] = s[v].y[j] + LIT(2) * k1[j];
            memory[v][j] = k1[j] - k2[j];
        }
    }
    EACH_VECTOR
    {
        next_stage(tape, &s[v], &m[v], memory[v], rate[v], &a[v]);
        EACH_STATE memory[v][j] = memory[v][j] - LIT(8.0 / 3) * a[v].e[j];
    }
    EACH_VECTOR next_stage(tape, &s[v], &m[v], memory[v], rate[v], &a[v]);
}
