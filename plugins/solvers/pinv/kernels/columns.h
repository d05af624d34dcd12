/* Where a lane keeps the columns of [W; V], on which a batch's methods work.
 *
 * The driver defines ROWS >= COLUMNS, ON_HOST and IN_REGISTERS. Without that, a fixed number of
 * workers keep their columns in a workspace, interleaved on a GPU. */

/* A column is w, then v, then its weight: 1 / |w|^2, or 0 if it is dropped. Last comes the place
 * from which pivoting took it. */
#define WEIGHT (ROWS + COLUMNS)
#define ORIGIN (WEIGHT + 1)
#define COLUMN_WORDS (ORIGIN + 1)

#if IN_REGISTERS
typedef struct {
    real at[COLUMNS][COLUMN_WORDS];
} columns;
#define FOR(i, from, to) UNROLL for (int i = (from); i < (to); i++)
/* AMD's compiler keeps an array in registers only if every loop over it has a fixed length. */
#define FOR_BELOW(i, limit, most) FOR(i, 0, most) if (i < (limit))
#define GET(j, i) (c->at[j][i])
#define PUT(j, i, x) (c->at[j][i] = (x))
#else
typedef struct {
    GLOBAL scalar *own;
    i64 step;
} columns;
#define FOR(i, from, to) for (int i = (from); i < (to); i++)
#define FOR_BELOW(i, limit, most) FOR(i, 0, limit)
#define PLACE(j, i) (c->own + ((j)*COLUMN_WORDS + (i)) * (ON_HOST ? LANES : c->step))
#define GET(j, i) load_all(PLACE(j, i))
#define PUT(j, i, x) store_all(PLACE(j, i), x)
#endif

/* Sums that do not wait for one another. In registers, other work fills the wait. */
#define CHAINS (IN_REGISTERS ? 2 : 4)

/* Of entries from `from` to `to` of two columns. */
FUNCTION real inner(const columns *c, int j, int k, int from, int to)
{
    const int rounds = (to - from) / CHAINS, rest = from + rounds * CHAINS;
    real sums[CHAINS];
    UNROLL for (int e = 0; e < CHAINS; e++) sums[e] = REAL(0);
    FOR_BELOW(round, rounds, ROWS / CHAINS)
    UNROLL for (int e = 0; e < CHAINS; e++)
    {
        const int i = from + round * CHAINS + e;
        sums[e] += GET(j, i) * GET(k, i);
    }
    FOR_BELOW(e, to - rest, CHAINS) sums[0] += GET(j, rest + e) * GET(k, rest + e);
    UNROLL for (int e = 1; e < CHAINS; e++) sums[0] += sums[e];
    return sums[0];
}
