/* The pseudoinverse by Eigen's complete orthogonal decomposition. It follows ROWS and COLUMNS,
 * which are Eigen::Dynamic, -1, unless the batch is large enough to repay a compilation of its own.
 */
#include <Eigen/QR>

using Matrix = Eigen::Matrix<double, ROWS, COLUMNS>;
using Inverse = Eigen::Matrix<double, COLUMNS, ROWS>;

/* Both matrices are by rows, with their entries `stride` apart. Returns the rank. */
extern "C" int invert(const double *a, double *x, long stride, int rows, int columns, double scale,
                      double cutoff)
{
    Matrix matrix;
    matrix.resize(rows, columns);
    for (long i = 0; i < matrix.rows(); i++)
        for (long j = 0; j < matrix.cols(); j++)
            matrix(i, j) = scale * a[(i * matrix.cols() + j) * stride];
    Eigen::CompleteOrthogonalDecomposition<Matrix> decomposition(rows, columns);
    decomposition.setThreshold(cutoff).compute(matrix);
    const Inverse inverse = decomposition.pseudoInverse();
    for (long j = 0; j < inverse.rows(); j++)
        for (long i = 0; i < inverse.cols(); i++)
            x[(j * inverse.cols() + i) * stride] = scale * inverse(j, i);
    return static_cast<int>(decomposition.rank());
}
