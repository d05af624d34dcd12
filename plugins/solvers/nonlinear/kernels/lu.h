/* Gaussian elimination with partial pivoting on an N by N matrix, stored by rows, of which only
 * `lower` diagonals below the main one and `upper` above it are not zero. Each lane has its own
 * pivots. A singular system is solved if it is consistent, as 0 / 0 counts as 0. */

#define AT_MOST(a, b) ((a) < (b) ? (a) : (b))
#define AT_LEAST(a, b) ((a) > (b) ? (a) : (b))

FUNCTION void exchange(mask m, real *a, real *b)
{
    const real kept = *a;
    *a = where(m, *b, kept);
    *b = where(m, kept, *b);
}

/* Leaves the multipliers below the diagonal, and the pivots' reciprocals on it. */
OUTLINED void lu_factor(real *a, integer *pivots, int lower, int upper)
{
    for (int k = 0; k < N; k++) {
        const int rows = AT_MOST(N, k + lower + 1), columns = AT_MOST(N, k + lower + upper + 1);
        real *top = a + k * N;
        real best = r_abs(top[k]);
        integer pivot = i_splat(k);
        for (int i = k + 1; i < rows; i++) {
            const real size = r_abs(a[i * N + k]);
            pivot = i_where(gt(size, best), i_splat(i), pivot);
            best = r_max(size, best);
        }
        pivots[k] = pivot;
        for (int i = k + 1; i < rows; i++) {
            const mask chosen = i_eq(pivot, i_splat(i));
            if (any_lane(chosen))
                for (int j = k; j < columns; j++)
                    exchange(chosen, &top[j], &a[i * N + j]);
        }
        top[k] = LIT(1) / top[k];
        for (int i = k + 1; i < rows; i++) {
            real *row = a + i * N;
            const real multiplier = row[k] = r_gate(row[k], top[k]);
            for (int j = k + 1; j < columns; j++)
                row[j] -= multiplier * top[j];
        }
    }
}

/* Replaces b by the solution. */
OUTLINED void lu_solve(const real *a, const integer *pivots, int lower, int upper, real *b)
{
    for (int k = 0; k < N; k++) {
        const int rows = AT_MOST(N, k + lower + 1);
        real top = b[k];
        for (int i = k + 1; i < rows; i++)
            exchange(i_eq(pivots[k], i_splat(i)), &top, &b[i]);
        b[k] = top;
        for (int i = k + 1; i < rows; i++)
            b[i] -= a[i * N + k] * top;
    }
    for (int k = N - 1; k >= 0; k--) {
        real sum = b[k];
        for (int j = AT_MOST(N - 1, k + lower + upper); j > k; j--)
            sum -= a[k * N + j] * b[j];
        b[k] = r_gate(sum, a[k * N + k]);
    }
}

/* J v and J' v, for the Jacobian, whose band is LOWER and UPPER. */
OUTLINED void multiply(const real *j, const real *v, real *product)
{
    for (int i = 0; i < N; i++) {
        real sum = REAL(0);
        for (int k = AT_LEAST(0, i - LOWER); k < AT_MOST(N, i + UPPER + 1); k++)
            sum += j[i * N + k] * v[k];
        product[i] = sum;
    }
}

OUTLINED void multiply_transposed(const real *j, const real *v, real *product)
{
    for (int k = 0; k < N; k++) {
        real sum = REAL(0);
        for (int i = AT_LEAST(0, k - UPPER); i < AT_MOST(N, k + LOWER + 1); i++)
            sum += j[i * N + k] * v[i];
        product[k] = sum;
    }
}

/* Gives f and then J, from one copy of the code however many methods ask. */
OUTLINED void linearise(TAPE tape, const real *x, real *f_and_j)
{
    jacobian(tape, x, f_and_j);
}
