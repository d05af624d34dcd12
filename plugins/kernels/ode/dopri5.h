/* The 5(4) pair of Dormand and Prince (1980). The last stage is the first of the next step. */

#define ERROR_ORDER 5

/* clang-format off */
#define STAGE(time, point, k, combination)                                                         \
    EACH_VECTOR {                                                                                  \
        EACH_STATE point[j] = s[v].y[j] + a[v].d * (combination);                                  \
        slope_at(tape, &s[v], time, point, k);                                                     \
    }
#define PART_WAY(fraction) s[v].t + LIT(fraction) * a[v].d
#define K1(weight) LIT(weight) * s[v].slope[j]
#define K(i, weight) LIT(weight) * k##i[v][j]

FUNCTION void take_steps(TAPE tape, const tasks *s, attempt *a)
{
    real k2[VECTORS][STATES], k3[VECTORS][STATES], k4[VECTORS][STATES], k5[VECTORS][STATES],
        k6[VECTORS][STATES], x[STATES];

    STAGE(PART_WAY(0.2), x, k2[v], K1(0.2))
    STAGE(PART_WAY(0.3), x, k3[v], K1(3.0 / 40) + K(2, 9.0 / 40))
    STAGE(PART_WAY(0.8), x, k4[v], K1(44.0 / 45) + K(2, -56.0 / 15) + K(3, 32.0 / 9))
    STAGE(PART_WAY(8.0 / 9), x, k5[v],
          K1(19372.0 / 6561) + K(2, -25360.0 / 2187) + K(3, 64448.0 / 6561) + K(4, -212.0 / 729))
    STAGE(a[v].end, x, k6[v],
          K1(9017.0 / 3168) + K(2, -355.0 / 33) + K(3, 46732.0 / 5247) + K(4, 49.0 / 176) +
          K(5, -5103.0 / 18656))
    STAGE(a[v].end, a[v].u, a[v].slope,
          K1(35.0 / 384) + K(3, 500.0 / 1113) + K(4, 125.0 / 192) + K(5, -2187.0 / 6784) +
          K(6, 11.0 / 84))
    EACH_VECTOR EACH_STATE
        a[v].e[j] = a[v].d * (K1(71.0 / 57600) + K(3, -71.0 / 16695) + K(4, 71.0 / 1920) +
                              K(5, -17253.0 / 339200) + K(6, 22.0 / 525) -
                              LIT(1.0 / 40) * a[v].slope[j]);
}
/* clang-format on */
