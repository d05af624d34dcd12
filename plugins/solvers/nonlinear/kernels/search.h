/* What every method shares. The driver has defined N, the unknowns; INPUTS, those and the
 * parameters; the statuses; and the function `residual_graph`. */

/* Small vectors are unrolled so that they stay in registers. Large ones compile sooner as loops. */
#if N <= 32
#define EACH(k) UNROLL for (int k = 0; k < N; k++)
#else
#define EACH(k) NO_UNROLL for (int k = 0; k < N; k++)
#endif

/* A program has up to seven calls, and a large system gains nothing from a copy at each. */
#if N <= 16
#define residual residual_graph
#else
OUTLINED void residual(TAPE tape, const real *x, real *f)
{
    residual_graph(tape, x, f);
}
#endif

/* A method moves x in the busy lanes, and leaves the others alone. */
typedef struct {
    real x[INPUTS]; /* The unknowns, and then the parameters. */
    integer status, iterations;
    mask busy;
    scalar tolerance;
    i32 limit; /* On iterations. */
} search;

FUNCTION real inner(const real *a, const real *b)
{
    real sum = a[0] * b[0];
    EACH (k)
        if (k > 0)
            sum += a[k] * b[k];
    return sum;
}

/* max|v|, which is not finite if any component is not. */
FUNCTION real largest(const real *v)
{
    real most = r_abs(v[0]), poison = REAL(0);
    EACH (k)
        if (k > 0)
            most = r_max(r_abs(v[k]), most);
    EACH (k)
        if (k > 0)
            poison += v[k] * LIT(0);
    return N > 1 ? most + poison : most;
}

FUNCTION mask all_finite(const real *v)
{
    real sum = v[0];
    EACH (k)
        if (k > 0)
            sum += v[k];
    return is_finite(sum);
}

/* A NaN becomes `least`. */
FUNCTION real bounded(real value, real least, real most)
{
    return r_min(r_max(value, least), most);
}

FUNCTION void copy_where(mask m, real *to, const real *from)
{
    EACH (k)
        to[k] = where(m, from[k], to[k]);
}

FUNCTION void stop(search *s, mask m, int status)
{
    s->status = i_where(m & s->busy, i_splat(status), s->status);
    s->busy = s->busy & mask_not(m);
}

/* The only test of success: on f, the residual at the x that will be returned. Says whether any
 * lane goes on to another iteration, after `done` of them. */
FUNCTION int goes_on(search *s, const real *f, i32 done)
{
    const real size = largest(f);
    stop(s, le(size, splat(s->tolerance)), SOLVED);
    stop(s, mask_not(is_finite(size)), NOT_FINITE);
    if (!any_lane(s->busy) || done >= s->limit)
        return 0;
    s->iterations = i_count(s->iterations, s->busy);
    return 1;
}

/* Evaluates f at trial = x + factor * direction. trial has room for the parameters. */
FUNCTION void probe(TAPE tape, const search *s, real factor, const real *direction, real *trial,
                    real *f)
{
    EACH (k)
        trial[k] = s->x[k] + factor * direction[k];
    for (int k = N; k < INPUTS; k++)
        trial[k] = s->x[k];
    residual(tape, trial, f);
}

/* Takes the whole of a step, if it is finite, and gives the change in f. */
FUNCTION void advance(TAPE tape, search *s, const real *move, real *f, real *change)
{
    stop(s, mask_not(all_finite(move)), SINGULAR);
    EACH (k)
        s->x[k] = where(s->busy, s->x[k] + move[k], s->x[k]);
    EACH (k)
        change[k] = f[k];
    residual(tape, s->x, f);
    EACH (k)
        change[k] = f[k] - change[k];
}
