/* LU with partial pivoting for a small matrix whose size and band are constants. Unrolled, it stays
 * in registers, as the static arrays of Julia's solvers do; a library's blocked loops take several
 * times as long at these sizes. It needs SIZE, and the diagonals BELOW and ABOVE the main one. */
#include <algorithm>
#include <cmath>

#if SIZE <= 12
#define UNROLL _Pragma("GCC unroll 12")
#else
#define UNROLL
#endif

struct FixedLU {
    double a[SIZE][SIZE]; /* The diagonal ends up inverted. */
    int pivots[SIZE];

    /* A triangular matrix needs no pivots. Exchanges widen any other's upper band. */
    static constexpr bool pivoting = ABOVE > 0 && BELOW > 0;
    static constexpr int rows_end(int k)
    {
        return std::min(SIZE, k + BELOW + 1);
    }
    static constexpr int columns_end(int k)
    {
        return std::min(SIZE, k + ABOVE + (pivoting ? BELOW : 0) + 1);
    }

    /* Every index is a constant once the loops are unrolled, which a[pivot] would not be. */
    void exchange_rows(int k)
    {
        double largest = std::fabs(a[k][k]);
        pivots[k] = k;
        UNROLL
        for (int i = k + 1; i < rows_end(k); i++) {
            if (std::fabs(a[i][k]) > largest) {
                largest = std::fabs(a[i][k]);
                pivots[k] = i;
            }
        }
        if (pivots[k] == k)
            return;
        UNROLL
        for (int i = k + 1; i < rows_end(k); i++) {
            UNROLL
            for (int j = k; j < columns_end(k); j++)
                if (i == pivots[k])
                    std::swap(a[k][j], a[i][j]);
        }
    }

    void factor()
    {
        UNROLL
        for (int k = 0; k < SIZE; k++) {
            if (pivoting)
                exchange_rows(k);
            a[k][k] = 1 / a[k][k];
            UNROLL
            for (int i = k + 1; i < rows_end(k); i++) {
                a[i][k] *= a[k][k];
                UNROLL
                for (int j = k + 1; j < columns_end(k); j++)
                    a[i][j] -= a[i][k] * a[k][j];
            }
        }
    }

    void solve(double *b) const
    {
        UNROLL
        for (int k = 0; k < SIZE; k++) {
            if (pivoting && pivots[k] != k) {
                UNROLL
                for (int i = k + 1; i < rows_end(k); i++)
                    if (i == pivots[k])
                        std::swap(b[k], b[i]);
            }
            UNROLL
            for (int i = k + 1; i < rows_end(k); i++)
                b[i] -= a[i][k] * b[k];
        }
        UNROLL
        for (int k = SIZE - 1; k >= 0; k--) {
            UNROLL
            for (int j = columns_end(k) - 1; j > k; j--)
                b[k] -= a[k][j] * b[j];
            b[k] *= a[k][k];
        }
    }
};
