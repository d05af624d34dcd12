/* The state of a search for n unknowns, and the vector operations that every method shares. Lanes
 * finish at different times, so a method moves x only in those that are still busy.
 *
 * The driver defines N, the unknowns; INPUTS, those and the parameters; the statuses; RELATIVE,
 * which is 1 unless the user gave a tolerance; SCALED, which is 1 if units.h is used; KEEP_LOOPS;
 * and FIRST_IN_MEMORY and LAST_IN_MEMORY, which say whether those stages keep a matrix in memory.
 */

/* A GPU's compiler loads all that an unrolled loop reads at once. For arrays that are in memory
 * anyway, that takes every register, so such loops stay loops there unless they are very short. */
#if KEEP_LOOPS
#define ROLLED NO_UNROLL
#else
#define ROLLED
#endif

/* The rows or columns of a matrix that is in memory. */
#define EACH_LINE(k) ROLLED for (int k = 0; k < N; k++)

/* Small vectors are unrolled so that they stay in registers. Large ones compile sooner as loops. */
#if N <= 32 && !(KEEP_LOOPS && FIRST_IN_MEMORY)
#define EACH_UNKNOWN(k) UNROLL for (int k = 0; k < N; k++)
#else
#define EACH_UNKNOWN(k) NO_UNROLL for (int k = 0; k < N; k++)
#endif

/* The same, in code that only a method's last stages run. */
#if KEEP_LOOPS && LAST_IN_MEMORY
#define EACH_LATE EACH_LINE
#else
#define EACH_LATE EACH_UNKNOWN
#endif

#if INPUTS <= 48
#define EACH_CONSTANT(k, end) UNROLL for (int k = N; k < (end); k++)
#else
#define EACH_CONSTANT(k, end) NO_UNROLL for (int k = N; k < (end); k++)
#endif

#define AT_MOST(a, b) ((a) < (b) ? (a) : (b))
#define AT_LEAST(a, b) ((a) > (b) ? (a) : (b))

/* A point is the unknowns and then the parameters. If SCALED, a unit for each unknown and a weight
 * for each equation follow. */
enum { UNITS = INPUTS, WEIGHTS = INPUTS + N, POINT = INPUTS + (SCALED ? 2 * N : 0) };

typedef struct {
    real x[POINT];
    real start[N]; /* Against this, an unknown is seen to be heading for 0. */
    integer status, iterations;
    integer doubts; /* Iterations that met the absolute test, and not the relative one. */
    mask busy;
    scalar tolerance;
    i32 limit; /* On iterations. */
} search;

FUNCTION real inner(const real *a, const real *b)
{
    real sum = a[0] * b[0];
    EACH_LATE (k)
        if (k > 0)
            sum += a[k] * b[k];
    return sum;
}

/* max|v|, which is not finite if any component is not. */
FUNCTION real largest(const real *v)
{
    real most = r_abs(v[0]), poison = REAL(0);
    EACH_UNKNOWN (k)
        if (k > 0)
            most = r_max(r_abs(v[k]), most);
    EACH_UNKNOWN (k)
        if (k > 0)
            poison += v[k] * LIT(0);
    return N > 1 ? most + poison : most;
}

FUNCTION mask all_finite(const real *v)
{
    real sum = v[0];
    EACH_UNKNOWN (k)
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
    EACH_UNKNOWN (k)
        to[k] = where(m, from[k], to[k]);
}

/* Copies what follows the unknowns of a point, up to `end`. */
FUNCTION void copy_constants(real *to, const real *from, int end)
{
    EACH_CONSTANT (k, end)
        to[k] = from[k];
}

/* A start of 0 has no size to restart by, so it gives way to the latest x, or to 1. */
FUNCTION real nonzero_start(real first, real latest)
{
    const mask usable = is_finite(latest) & ne(latest, REAL(0));
    return where(eq(first, REAL(0)), where(usable, latest, REAL(1)), first);
}

/* From -1 to 1, for unknown k of a restart. Multiples of square roots fill that box evenly. */
FUNCTION real restart_offset(real restarts, int k)
{
    const real turns = restarts * LIBM(sqrt)((scalar)(k * (k * k + 7)) + LIT(2.7));
    return LIT(2) * (turns - r_floor(turns)) - LIT(1);
}

FUNCTION void stop(search *s, mask m, int status)
{
    s->status = i_where(m & s->busy, i_splat(status), s->status);
    s->busy = s->busy & mask_not(m);
}
