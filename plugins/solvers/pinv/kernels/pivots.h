/* The choice of pivots for a Cholesky factorization, a panel at a time. The driver defines PANEL.
 */
#include "team.h"

/* The team finds its best entry in two rounds of FAN. */
#define FAN (TEAM < 16 ? TEAM : 16)

/* Steps of Cholesky with diagonal pivoting, on the upper triangle of h, with no swaps. Step k reads
 * what remains of the diagonal from half k % 2 of `remains`, and writes it to the other; it is -1
 * in a column that has been taken. It writes a row of the factor to `panel` and its column to
 * `chosen`: zeros and -1 once no pivot is above `least`.
 *
 * Several teams may share the columns, each finding the same pivot. A launch is then one step. */
TEAM_KERNEL(pivot_panel,
            (i32 n, i32 first_step, i32 steps, GLOBAL const scalar *RESTRICT h,
             GLOBAL scalar *remains, scalar least, GLOBAL scalar *panel, GLOBAL i32 *chosen))
{
    SHARED scalar values[TEAM + FAN], above[PANEL];
    SHARED int places[TEAM + FAN];
    for (int k = first_step; k < first_step + steps; k++) {
        GLOBAL const scalar *left = remains + k % 2 * n;
        GLOBAL scalar *next = remains + (k + 1) % 2 * n;
        scalar pivot = least;
        int p = -1;
        for (int j = member(); j < n; j += TEAM)
            if (left[j] > pivot)
                pivot = left[j], p = j;
        values[member()] = pivot, places[member()] = p;
        group_barrier();
        if (member() < FAN) {
            NO_UNROLL for (int i = member(); i < TEAM; i += FAN)
            {
                if (values[i] > pivot)
                    pivot = values[i], p = places[i];
            }
            values[TEAM + member()] = pivot, places[TEAM + member()] = p;
        }
        group_barrier();
        pivot = least, p = -1;
        for (int i = TEAM; i < TEAM + FAN; i++)
            if (values[i] > pivot)
                pivot = values[i], p = places[i];
        NO_UNROLL for (int i = member(); i < k; i += TEAM)
        {
            above[i] = p < 0 ? 0 : panel[i * (i64)n + p];
        }
        if (work_item() == 0)
            chosen[k] = p;
        group_barrier();

        const scalar factor = p < 0 ? 0 : 1 / LIBM(sqrt)(pivot);
        const i64 q = p < 0 ? 0 : p;
        for (i64 j = first_item(); j < n; j += work_items() * LANES) {
            const mask valid = first_lanes(n - j);
            real x = REAL(0);
            for (i64 lane = 0, c = j; lane < LANES && c < n; lane++, c++)
                LANE(x, lane) = h[q < c ? q * n + c : c * n + q];
            for (int i = 0; i < k; i++)
                x -= above[i] * load(panel + i * (i64)n + j, valid);
            const real before = load(left + j, valid);
            x = where(lt(before, REAL(0)), REAL(0), x * factor);
            store(panel + k * (i64)n + j, x, valid);
            store(next + j, where(i_eq(lane_ids(), i_splat(p - (i32)j)), REAL(-1), before - x * x),
                  valid);
        }
        group_barrier();
    }
}
