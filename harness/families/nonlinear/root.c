#include "families/nonlinear/root.h"

#include "families/interval/enclosure.h"
#include "families/nonlinear/lu.h"

#include <float.h>
#include <math.h>

/* A root of multiplicity m takes about 30 m steps, and each leaves m - 1 steps' length to go. */
enum { MOST_STEPS = 250, MOST_MULTIPLICITY = 16, MOST_CHORDS = 8, EXACT_BITS = 128 };

/* A scaled pivot is rounding alone below the first, and is surely no 0 above the second. */
#define LEAST_PIVOT 1e-15
#define CLEAR_PIVOT 1e-7

/* Fractions of an unknown's size. */
typedef struct accuracy {
    double near; /* The error allowed at a simple root, beside what rounding explains. */
    double wide; /* That at a singular root, and the most that rounding may hide. */
    double tiny; /* Of its start: a range that is never wide, however small the unknown ends. */
    double coarseness; /* The backend's rounding over the verifier's. */
} accuracy;

static const accuracy in_f64 = {1e-5, 1e-3, 1e-9, 1}, in_f32 = {2e-3, 5e-2, 1e-4, 0x1p29};

struct sb_root_finder {
    const sb_nonlinear *system;
    const sb_equations *equations;
    const accuracy *accuracy;
    size_t n;
    sb_point witness, trial, start;
    bool met_small_pivot;
    bool start_known; /* It has been linearised. */
    sb_lu *lu, *trial_lu;
    sb_enclosure *enclosure; /* Made when first needed. */
    /* For each unknown: its size, the range that is wide, and how far noise can move the root. */
    double *sizes, *ranges, *doubts;
    double *step, *right, *left, *allowed;
    bool *seen; /* The equations that have risen out of their noise. */
};

sb_root_finder *sb_root_finder_new(const sb_nonlinear *system, const sb_equations *equations,
                                   sb_type precision)
{
    const size_t n = equations->n;
    sb_root_finder *r = g_new(sb_root_finder, 1);
    *r = (sb_root_finder){.system = system,
                          .equations = equations,
                          .accuracy = precision == SB_F64 ? &in_f64 : &in_f32,
                          .n = n,
                          .witness = sb_point_new(equations),
                          .trial = sb_point_new(equations),
                          .start = sb_point_new(equations),
                          .lu = sb_lu_new(n),
                          .trial_lu = sb_lu_new(n),
                          .sizes = g_new0(double, 7 * n),
                          .seen = g_new(bool, n)};
    double **vectors[] = {&r->ranges, &r->doubts, &r->step, &r->right, &r->left, &r->allowed};
    for (size_t i = 0; i < SB_COUNT(vectors); i++)
        *vectors[i] = r->sizes + (i + 1) * n;
    return r;
}

void sb_root_finder_free(sb_root_finder *r)
{
    if (!r)
        return;
    sb_point_clear(&r->witness);
    sb_point_clear(&r->trial);
    sb_point_clear(&r->start);
    sb_lu_free(r->lu);
    sb_lu_free(r->trial_lu);
    sb_enclosure_free(r->enclosure);
    g_free(r->sizes);
    g_free(r->seen);
    g_free(r);
}

static bool within(const double *values, const double *limits, double factor, size_t count)
{
    for (size_t k = 0; k < count; k++)
        if (!(fabs(values[k]) <= factor * limits[k]))
            return false;
    return true;
}

static double inverse(double size)
{
    return size > 1 / DBL_MAX && size < DBL_MAX ? 1 / size : 1;
}

static double size_at_start(const sb_root_finder *r, size_t k)
{
    return isfinite(r->start.x[k]) ? fabs(r->start.x[k]) : 0;
}

static double *begin_trial(sb_root_finder *r)
{
    return memcpy(r->trial.x, r->witness.x, r->equations->input_count * sizeof(double));
}

/* ---- Finding a witness ---- */

/* An equation whose terms are all 0 is scaled to suit the columns that the others have sized. */
static double weight_by_columns(const sb_root_finder *r, const double *row)
{
    double largest = 0;
    for (size_t k = 0; k < r->n; k++)
        if (r->right[k] > 0)
            largest = MAX(largest, fabs(row[k]) / r->right[k]);
    return inverse(largest);
}

/* Each equation is scaled by its terms, and then each column by its largest entry. */
static void factor_at_witness(sb_root_finder *r, bool cautious)
{
    const sb_point *w = &r->witness;
    const size_t n = r->n;
    memset(r->right, 0, n * sizeof(double));
    for (size_t turn = 0; turn < 2 * n; turn++) {
        const size_t i = turn < n ? turn : turn - n;
        const double *row = w->jacobian + i * n, terms = fabs(w->f[i]) + w->noise[i] / DBL_EPSILON;
        if ((terms > 0) != (turn < n))
            continue;
        const double weight = terms > 0 ? inverse(terms) : weight_by_columns(r, row);
        r->lu->row_scales[i] = weight;
        for (size_t k = 0; k < n; k++)
            r->right[k] = MAX(r->right[k], weight * fabs(row[k]));
    }
    for (size_t k = 0; k < n; k++)
        r->lu->column_scales[k] = cautious && w->x[k] == 0 ? 0 : inverse(r->right[k]);
    sb_lu_factor(r->lu, w->jacobian, CLEAR_PIVOT, false);
    if (r->lu->rank < n) {
        r->met_small_pivot = true;
        sb_lu_factor(r->lu, w->jacobian, cautious ? CLEAR_PIVOT : LEAST_PIVOT, true);
    }
}

/* The trial replaces the witness if it is one too. */
static bool adopt_trial(sb_root_finder *r)
{
    if (!sb_point_examine(r->equations, &r->trial) || !within(r->trial.f, r->trial.noise, 1, r->n))
        return false;
    const sb_point former = r->witness;
    r->witness = r->trial;
    r->trial = former;
    return true;
}

/* Newton's method never reaches 0, where noise shrinks along with f. So 0 itself is tried, for the
 * unknowns that are heading there. */
static bool jump_to_zero(sb_root_finder *r)
{
    double *x = begin_trial(r);
    bool any = false;
    for (size_t k = 0; k < r->n; k++)
        if (x[k] != 0 && fabs(x[k]) <= MOST_MULTIPLICITY * fabs(r->step[k])) {
            x[k] = 0;
            any = true;
        }
    return any && adopt_trial(r);
}

/* Beside a curve of roots, a small pivot sends Newton's method far along the curve, and fills the
 * unknowns that should be 0 with noise. A cautious search takes no such pivot, and holds at 0 the
 * unknowns that are nearly there. */
static bool find_witness(sb_root_finder *r, const double *x, bool cautious)
{
    memcpy(r->witness.x, x, r->equations->input_count * sizeof *x);
    for (size_t k = 0; cautious && k < r->n; k++)
        if (fabs(x[k]) <= r->accuracy->near * size_at_start(r, k))
            r->witness.x[k] = 0;
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        if (!sb_point_examine(r->equations, &r->witness))
            return false;
        if (within(r->witness.f, r->witness.noise, 1, r->n))
            return true;
        factor_at_witness(r, cautious);
        sb_lu_solve(r->lu, r->witness.f, r->step, NULL);
        for (size_t k = 0; k < r->n; k++)
            r->witness.x[k] -= r->step[k];
        if (jump_to_zero(r))
            return true;
        if (r->lu->rank == 0)
            return false;
    }
    return false;
}

/* ---- Measuring it ---- */

/* |J^-1| noise. The quick bound serves if it is negligible. */
static void measure_doubts(sb_root_finder *r)
{
    const sb_point *w = &r->witness;
    factor_at_witness(r, false);
    sb_lu_bound(r->lu, w->noise, r->doubts, NULL);
    for (size_t k = 0; k < r->n; k++)
        r->allowed[k] = r->accuracy->near * fabs(w->x[k]);
    if (!within(r->doubts, r->allowed, 1.0 / 8, r->n)) {
        memset(r->doubts, 0, r->n * sizeof(double));
        memset(r->right, 0, r->n * sizeof(double));
        for (size_t i = 0; i < r->n; i++) {
            r->right[i] = w->noise[i];
            sb_lu_solve(r->lu, r->right, r->step, NULL);
            r->right[i] = 0;
            for (size_t k = 0; k < r->n; k++)
                r->doubts[k] += fabs(r->step[k]);
        }
    }
    for (size_t i = r->lu->rank; i < r->n; i++)
        r->doubts[r->lu->columns[i]] = (double)INFINITY;
}

/* Its `noise` holds the size of each equation's terms. */
static const sb_point *linearised_start(sb_root_finder *r)
{
    sb_point *start = &r->start;
    if (r->start_known)
        return start;
    r->start_known = true;
    sb_point_linearise(r->equations, start);
    for (size_t i = 0; i < r->n; i++) {
        start->noise[i] = fabs(start->f[i]);
        for (size_t k = 0; k < r->n; k++)
            start->noise[i] += fabs(start->jacobian[i * r->n + k] * start->x[k]);
    }
    return start;
}

/* An unknown that is 0 has no size of its own. It takes its start's, or the least change that would
 * matter to an equation there. An equation that is all this unknown's own term says nothing. */
static double borrowed_size(sb_root_finder *r, size_t k)
{
    const sb_point *start = linearised_start(r);
    double least = (double)INFINITY;
    for (size_t i = 0; i < r->n; i++) {
        const double first = fabs(start->jacobian[i * r->n + k]);
        const double slope = fmax(first, fabs(r->witness.jacobian[i * r->n + k]));
        if (start->noise[i] > 4 * first * size_at_start(r, k) && slope > 0)
            least = fmin(least, start->noise[i] / slope);
    }
    return fmax(size_at_start(r, k), isfinite(least) ? least : 0);
}

static bool may_be_zero(sb_root_finder *r, size_t k)
{
    const double size = fabs(r->witness.x[k]);
    return size > 0 && size <= MOST_MULTIPLICITY * r->doubts[k] &&
           size <= r->accuracy->wide * borrowed_size(r, k);
}

/* Sets to 0 the unknowns that noise cannot tell from it: together, or else one by one. */
static void settle_zeros(sb_root_finder *r)
{
    bool any = false;
    measure_doubts(r);
    double *x = begin_trial(r);
    for (size_t k = 0; k < r->n; k++)
        if (may_be_zero(r, k)) {
            x[k] = 0;
            any = true;
        }
    if (!any)
        return;
    adopt_trial(r);
    for (size_t k = 0; k < r->n; k++)
        if (may_be_zero(r, k)) {
            begin_trial(r)[k] = 0;
            adopt_trial(r);
        }
    measure_doubts(r);
}

static void measure_sizes(sb_root_finder *r)
{
    for (size_t k = 0; k < r->n; k++) {
        r->sizes[k] = r->witness.x[k] != 0 ? fabs(r->witness.x[k]) : borrowed_size(r, k);
        r->ranges[k] =
            fmax(r->accuracy->wide * r->sizes[k], r->accuracy->tiny * size_at_start(r, k));
    }
}

/* A simple root: noise moves it little, and a Newton step from nearby comes back to it. That fails
 * at a multiple root, and at a pole or a jump, whose steep slope makes the noise large. */
static bool is_simple(sb_root_finder *r)
{
    if (r->lu->rank < r->n || !within(r->doubts, r->ranges, 1, r->n))
        return false;
    double *x = begin_trial(r);
    for (size_t k = 0; k < r->n; k++) {
        r->allowed[k] = fmax(1e-8 * r->sizes[k], 16 * r->doubts[k]);
        x[k] += (k % 2 ? -0.75 : 1) * r->allowed[k];
    }
    sb_point_evaluate(r->equations, &r->trial);
    sb_lu_solve(r->lu, r->trial.f, r->step, NULL);
    for (size_t k = 0; k < r->n; k++)
        r->step[k] -= x[k] - r->witness.x[k];
    return within(r->step, r->allowed, 0.25, r->n);
}

/* ---- Singular roots ---- */

/* A pivot of 1 is an unknown that lifts an equation out of its noise within its range. */
static void factor_by_noise(sb_root_finder *r, const sb_point *w, sb_lu *lu)
{
    for (size_t i = 0; i < r->n; i++) {
        double noise = w->noise[i];
        for (size_t k = 0; k < r->n; k++)
            noise += DBL_EPSILON * fabs(w->jacobian[i * r->n + k]) * r->ranges[k];
        lu->row_scales[i] = inverse(noise);
        lu->column_scales[i] = r->ranges[i];
    }
    sb_lu_factor(lu, w->jacobian, 1, true);
}

/* Gives `right` the residuals at the trial to all their digits, and `allowed` their sizes' bounds.
 */
static void enclose_trial(sb_root_finder *r)
{
    if (!r->enclosure)
        r->enclosure = sb_enclosure_new(r->system->exact, EXACT_BITS);
    sb_enclosure_run(r->enclosure, r->trial.x, r->trial.x);
    for (uint32_t i = 0; i < r->n; i++) {
        double lo = 0, hi = 0;
        sb_set_read(sb_enclosure_output(r->enclosure, i), SB_F64, &lo, &hi);
        r->right[i] = lo / 2 + hi / 2;
        r->allowed[i] = fabs(lo) > fabs(hi) ? fabs(lo) : fabs(hi);
    }
}

/* Whether the equations that hold unknown k, or all that are unseen if k is n, are exactly 0. */
static bool vanishes_exactly(sb_root_finder *r, size_t k)
{
    const uint32_t *entries = r->system->jacobian->outputs + r->n;
    enclose_trial(r);
    for (size_t i = 0; i < r->n; i++)
        if ((k < r->n ? entries[i * r->n + k] != SB_ZERO_NODE : !r->seen[i]) && r->allowed[i] != 0)
            return false;
    return true;
}

/* The trial lies on a curve of true roots if the other unknowns can remove its exact residuals, to
 * far below the noise. */
static bool is_on_a_curve(sb_root_finder *r)
{
    enclose_trial(r);
    factor_by_noise(r, &r->trial, r->trial_lu);
    sb_lu_solve(r->trial_lu, r->right, r->step, r->left);
    for (size_t i = 0; i < r->n; i++)
        if (!(fabs(r->left[i]) * r->trial_lu->row_scales[i] <= sqrt(DBL_EPSILON)))
            return false;
    return true;
}

/* Whether some equation at the trial has left its noise, or its domain. */
static bool rises(sb_root_finder *r)
{
    bool any = false;
    sb_point_examine(r->equations, &r->trial);
    for (size_t i = 0; i < r->n; i++)
        if (!(fabs(r->trial.f[i]) <= 2 * fmax(r->trial.noise[i], r->witness.noise[i])))
            any = r->seen[i] = true;
    return any;
}

/* Moves the unknowns that have pivots until their equations hold at the trial. Says whether the
 * equations that were left over then stand out of their noise. */
static bool rises_along_null_space(sb_root_finder *r)
{
    for (int chords = 0; chords < MOST_CHORDS; chords++) {
        sb_lu_solve(r->lu, r->trial.f, r->step, NULL);
        for (size_t k = 0; k < r->n; k++)
            r->trial.x[k] -= r->step[k];
        if (!sb_point_examine(r->equations, &r->trial))
            return true;
        if (within(r->trial.f, r->trial.noise, 1, r->n))
            break;
    }
    sb_lu_solve(r->lu, r->trial.f, r->step, r->left);
    sb_lu_bound(r->lu, r->trial.noise, r->step, r->allowed);
    return !within(r->left, r->allowed, 2, r->n);
}

/* Moves each unknown to both ends of its range. There f must show, or else be truly 0. */
static bool shows_nearby(sb_root_finder *r)
{
    factor_by_noise(r, &r->witness, r->lu);
    memset(r->seen, 0, r->n * sizeof *r->seen);
    for (size_t probe = 0; probe < 2 * r->n; probe++) {
        const size_t k = r->lu->columns[probe / 2];
        const bool is_free = probe / 2 >= r->lu->rank;
        begin_trial(r)[k] += probe % 2 ? r->ranges[k] : -r->ranges[k];
        if (!rises(r)) {
            if (!vanishes_exactly(r, k))
                return false;
        } else if (is_free && !rises_along_null_space(r) && !is_on_a_curve(r)) {
            return false;
        }
    }
    begin_trial(r);
    return !memchr(r->seen, false, r->n) || vanishes_exactly(r, r->n);
}

static sb_root_finding weigh(sb_root_finder *r, const double *x, bool cautious, double *error)
{
    if (!find_witness(r, x, cautious))
        return SB_ROOT_FAR;
    settle_zeros(r);
    measure_sizes(r);
    const bool simple = is_simple(r);
    if (!simple && !shows_nearby(r))
        return SB_ROOT_HIDDEN;

    double largest = 0;
    for (size_t k = 0; k < r->n; k++) {
        const double distance = fabs(x[k] - r->witness.x[k]);
        const double rounding = fmin(4 * r->accuracy->coarseness * r->doubts[k], r->ranges[k]);
        if (distance > (simple ? r->accuracy->near : r->accuracy->wide) * r->sizes[k] + rounding)
            return SB_ROOT_FAR;
        if (distance > 0)
            largest = fmax(largest, distance / r->sizes[k]);
    }
    *error = largest;
    return SB_ROOT_NEAR;
}

sb_root_finding sb_root_find(sb_root_finder *r, const double *x, const double *start, double *error)
{
    memcpy(r->start.x, x, r->equations->input_count * sizeof *x);
    memcpy(r->start.x, start, r->n * sizeof *start);
    r->start_known = r->met_small_pivot = false;
    const sb_root_finding finding = weigh(r, x, false, error);
    if (finding != SB_ROOT_NEAR && r->met_small_pivot && weigh(r, x, true, error) == SB_ROOT_NEAR)
        return SB_ROOT_NEAR;
    return finding;
}
