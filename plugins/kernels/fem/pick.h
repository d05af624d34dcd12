/* Gathers, as separate loads. On most processors those beat the gather instruction, and a
 * vertex's coordinates share one. The indices are in a private array. */

FUNCTION real pick(GLOBAL const scalar *values, const i64 *at)
{
    real x = REAL(0);
    UNROLL for (int lane = 0; lane < LANES; lane++) LANE(x, lane) = values[at[lane]];
    return x;
}

FUNCTION void pick_points(GLOBAL const scalar *coordinates, const i64 *at, real *x)
{
    UNROLL for (int k = 0; k < SPACE; k++)
    {
        real one = REAL(0);
        UNROLL for (int lane = 0; lane < LANES; lane++) LANE(one, lane) =
            coordinates[at[lane] * SPACE + k];
        x[k] = one;
    }
}
