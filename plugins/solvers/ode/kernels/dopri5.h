/* The 5(4) pair of Dormand and Prince (1980). The last stage is the first of the next step.
 *
 * Each row of the tableau is divided by its first entry, which goes with the step instead. That
 * saves a multiplication for every state in every row. */

#define ERROR_ORDER 5
#define ERROR_SCALE(a) (LIT(71.0 / 57600) * (a)->d)

/* clang-format off */
#define K(first, i, weight) + LIT((weight) / (first)) * k##i[v][j]
#define ROW_2(f) s[v].slope[j]
#define ROW_3(f) s[v].slope[j] K(f, 2, 9.0 / 40)
#define ROW_4(f) s[v].slope[j] K(f, 2, -56.0 / 15) K(f, 3, 32.0 / 9)
#define ROW_5(f) s[v].slope[j] K(f, 2, -25360.0 / 2187) K(f, 3, 64448.0 / 6561) K(f, 4, -212.0 / 729)
#define ROW_6(f) s[v].slope[j] K(f, 2, -355.0 / 33) K(f, 3, 46732.0 / 5247) K(f, 4, 49.0 / 176)    \
                               K(f, 5, -5103.0 / 18656)
#define ROW_7(f) s[v].slope[j] K(f, 3, 500.0 / 1113) K(f, 4, 125.0 / 192) K(f, 5, -2187.0 / 6784)  \
                               K(f, 6, 11.0 / 84)
#define ROW_E(f) s[v].slope[j] K(f, 3, -71.0 / 16695) K(f, 4, 71.0 / 1920)                         \
                               K(f, 5, -17253.0 / 339200) K(f, 6, 22.0 / 525)

#define POINT(x, i, first) EACH_STATE x[j] = s[v].y[j] + LIT(first) * a[v].d * (ROW_##i(first))
#define STAGE(i, first, time)                                                                      \
    EACH_VECTOR {                                                                                  \
        POINT(x, i, first);                                                                        \
        slope_at(tape, &s[v], time, x, k##i[v]);                                                   \
    }
#define PART_WAY(fraction) s[v].t + LIT(fraction) * a[v].d

FUNCTION void take_steps(TAPE tape, const tasks *s, attempt *a)
{
    real k2[VECTORS][STATES], k3[VECTORS][STATES], k4[VECTORS][STATES], k5[VECTORS][STATES],
        k6[VECTORS][STATES], x[STATES];

    STAGE(2, 0.2, PART_WAY(0.2))
    STAGE(3, 3.0 / 40, PART_WAY(0.3))
    STAGE(4, 44.0 / 45, PART_WAY(0.8))
    STAGE(5, 19372.0 / 6561, PART_WAY(8.0 / 9))
    STAGE(6, 9017.0 / 3168, a[v].end)
    EACH_VECTOR {
        POINT(a[v].u, 7, 35.0 / 384);
        EACH_STATE a[v].e[j] = ROW_E(71.0 / 57600);
        slope_at(tape, &s[v], a[v].end, a[v].u, a[v].slope);
        EACH_STATE a[v].e[j] = a[v].e[j] + LIT(-1.0 / 40 / (71.0 / 57600)) * a[v].slope[j];
    }
}
/* clang-format on */
