/* Newton's method on Eigen's fixed-size vectors, with the model inlined; and for the systems that
 * it leaves, DF-SANE and then a dogleg, each from the start. It follows the generated residual()
 * and jacobian(), INPUTS, the statuses and what fixed-lu.hpp needs. */
#include "../fixed-lu.hpp"

#include <Eigen/Core>

using Vector = Eigen::Matrix<double, SIZE, 1>;
using Matrix = Eigen::Matrix<double, SIZE, SIZE, SIZE == 1 ? Eigen::ColMajor : Eigen::RowMajor>;

#define EACH_UNKNOWN(i) UNROLL for (int i = 0; i < SIZE; i++)

struct System {
    const double *start; /* The parameters follow it. */
    double tolerance;
    int limit, iterations;

    void evaluate(void (*graph)(const double *, double *), const Vector &x, double *out) const
    {
        double in[INPUTS];
        EACH_UNKNOWN(i) in[i] = x[i];
        for (int i = SIZE; i < INPUTS; i++)
            in[i] = start[i];
        graph(in, out);
    }

    bool solved(const Vector &f) const
    {
        bool all = true;
        EACH_UNKNOWN(i) all &= std::fabs(f[i]) <= tolerance;
        return all;
    }
};

static double squared_length(const Vector &v)
{
    double sum = 0;
    EACH_UNKNOWN(i) sum += v[i] * v[i];
    return sum;
}

/* With `cautious`, a step is at most 10 max(|x|, 1) long. */
static int newton(System &system, Vector &x, int limit, bool cautious)
{
    for (int taken = 0;; taken++, system.iterations++) {
        double values[SIZE + SIZE * SIZE];
        system.evaluate(jacobian, x, values);
        Vector step;
        EACH_UNKNOWN(i) step[i] = values[i];
        if (system.solved(step))
            return SOLVED;
        if (taken == limit)
            return MAX_ITERATIONS;
        FixedLU lu;
        EACH_UNKNOWN(i) EACH_UNKNOWN(j) lu.a[i][j] = values[SIZE + i * SIZE + j];
        lu.factor();
        lu.solve(step.data());
        const double length = squared_length(step);
        if (std::isnan(length))
            return NOT_FINITE;
        if (cautious && __builtin_expect(length > 100 * std::max(squared_length(x), 1.0), 0)) {
            const double cut = std::sqrt(100 * std::max(squared_length(x), 1.0) / length);
            EACH_UNKNOWN(i) step[i] *= cut;
        }
        EACH_UNKNOWN(i) x[i] -= step[i];
    }
}

__attribute__((noinline)) static double merit_at(const System &system, const Vector &x, Vector &f)
{
    system.evaluate(residual, x, f.data());
    return squared_length(f);
}

/* La Cruz, Martinez and Raydan, Mathematics of Computation 75, 2006. */
__attribute__((noinline)) static bool dfsane(System &system, Vector &x)
{
    enum { REMEMBERED = 10, MOST_TRIALS = 100 };
    Vector f, next, next_f;
    double merit = merit_at(system, x, f), spectral = 1;
    const double first_merit = merit;
    Eigen::Array<double, REMEMBERED, 1> merits = decltype(merits)::Constant(merit);
    for (int k = 0; k < std::min(200, system.limit) && !system.solved(f);
         k++, system.iterations++) {
        const double allowed = merits.maxCoeff() + first_merit / ((1.0 + k) * (1.0 + k));
        double lengths[2] = {1, 1}, next_merit = 0; /* Along -f, and along f. */
        for (int trial = 0;; trial++) {
            if (trial == MOST_TRIALS)
                return false;
            double &length = lengths[trial % 2];
            next = x + (trial % 2 == 0 ? -length : length) * spectral * f;
            next_merit = merit_at(system, next, next_f);
            if (next_merit <= allowed - 1e-4 * length * length * merit)
                break;
            const double parabola = length * merit / (next_merit + (2 * length - 1) * merit);
            length *= std::fmin(0.5, std::fmax(0.1, parabola));
        }
        spectral = (next - x).squaredNorm() / (next - x).dot(next_f - f);
        if (!(std::fabs(spectral) >= 1e-10 && std::fabs(spectral) <= 1e10))
            spectral = std::clamp(1 / std::sqrt(next_merit), 1.0, 1e5);
        x = next;
        f = next_f;
        merits[k % REMEMBERED] = merit = next_merit;
    }
    return system.solved(f);
}

/* The point at the radius on the path from 0 through the Cauchy point to Newton's. */
static Vector bend(const Vector &cauchy, const Vector &whole, double radius)
{
    if (whole.norm() <= radius)
        return whole;
    if (cauchy.norm() >= radius || !std::isfinite(whole.squaredNorm()))
        return std::min(1.0, radius / cauchy.norm()) * cauchy;
    const Vector leg = whole - cauchy;
    const double along = cauchy.dot(leg) / leg.squaredNorm();
    const double room = (radius * radius - cauchy.squaredNorm()) / leg.squaredNorm();
    return cauchy + (std::sqrt(along * along + room) - along) * leg;
}

__attribute__((noinline, flatten)) static int dogleg(System &system, Vector &x)
{
    enum { MOST_SHRINKS = 32 };
    Vector f, whole, cauchy, next_f;
    Matrix slopes;
    double merit = merit_at(system, x, f), radius = std::max(x.norm(), 1.0);
    for (int k = 0, shrinks = 0; !system.solved(f); k++, system.iterations++) {
        if (!std::isfinite(merit))
            return NOT_FINITE;
        if (k == system.limit || shrinks == MOST_SHRINKS)
            return k == system.limit ? MAX_ITERATIONS : STALLED;
        if (shrinks == 0) {
            double values[SIZE + SIZE * SIZE];
            system.evaluate(jacobian, x, values);
            FixedLU lu;
            EACH_UNKNOWN(i) EACH_UNKNOWN(j) slopes(i, j) = lu.a[i][j] = values[SIZE + i * SIZE + j];
            lu.factor();
            lu.solve((whole = f).data());
            cauchy = slopes.transpose().lazyProduct(f);
            cauchy *= cauchy.squaredNorm() / slopes.lazyProduct(cauchy).squaredNorm();
        }
        const Vector step = bend(cauchy, whole, radius);
        const double next_merit = merit_at(system, x - step, next_f);
        const double gain =
            (merit - next_merit) / (merit - (f - slopes.lazyProduct(step)).squaredNorm());
        if (gain > 0.5)
            radius = std::max(radius, 2 * step.norm());
        else if (!(gain > 0.1))
            radius = step.norm() / 2;
        shrinks = gain > 1e-4 ? 0 : shrinks + 1;
        if (shrinks == 0) {
            x -= step;
            f = next_f;
            merit = next_merit;
        }
    }
    return SOLVED;
}

__attribute__((noinline)) static int fall_back(System &system, Vector &x)
{
    if (dfsane(system, x = Vector::Map(system.start)))
        return SOLVED;
    return dogleg(system, x = Vector::Map(system.start));
}

/* `in` has the start and the parameters, and gets the answer. Returns an sb_nonlinear_status. */
extern "C" __attribute__((flatten)) int search(double *in, double tolerance, int limit, int plain,
                                               int *iterations)
{
    System system = {in, tolerance, limit, 0};
    Vector x;
    EACH_UNKNOWN(i) x[i] = in[i];
    int status =
        newton(system, x, plain ? limit : std::min(limit, 100), !plain && FixedLU::pivoting);
    if (status != SOLVED && !plain) {
        System again = system; /* Copies, so that the first ones can stay in registers. */
        Vector other;
        status = fall_back(again, other);
        system.iterations = again.iterations;
        EACH_UNKNOWN(i) x[i] = other[i];
    }
    bool finite = true;
    EACH_UNKNOWN(i) finite &= std::isfinite(in[i] = x[i]);
    *iterations = system.iterations;
    return finite ? status : NOT_FINITE;
}
