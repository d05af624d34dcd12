#include "families/pinv/generate.h"

#include "base/random.h"
#include "base/text.h"
#include "families/pinv/algebra.h"

enum { ENTRIES, LEFT, RIGHT, WEIGHTS }; /* Streams of random numbers. */
enum { GEOMETRIC, LINEAR, ONE_SMALL, ONE_LARGE };
enum { PATH, CYCLE, GRID };

static const char *const spectra[] = {"geometric", "linear", "one-small", "one-large", NULL};
static const char *const graphs[] = {"path", "cycle", "grid", NULL};

typedef struct draw {
    const sb_recipe *recipe;
    uint64_t seed;
    size_t rows, cols;
    double *a;
} draw;

/* It has one of the two functions. */
struct sb_generator {
    const char *name;
    const char *fields[8];
    double (*entry)(const draw *d, size_t i, size_t j);
    sb_status (*fill)(const draw *d, sb_error *err);
};

/* From 0 to 1 as i runs over `count` places. */
static double along(size_t i, size_t count)
{
    return count > 1 ? (double)i / (double)(count - 1) : 0;
}

static double uniform_entry(const draw *d, size_t i, size_t j)
{
    return 2 * sb_random_unit(d->seed, ENTRIES, i * d->cols + j) - 1;
}

static double graded_entry(const draw *d, size_t i, size_t j)
{
    return uniform_entry(d, i, j) *
           pow(10, -d->recipe->decades * (along(i, d->rows) + along(j, d->cols)) / 2);
}

static double sparse_entry(const draw *d, size_t i, size_t j)
{
    return sb_random_unit(d->seed, ENTRIES, i * d->cols + j) * (double)MAX(d->rows, d->cols) < 2;
}

static double ones_entry(G_GNUC_UNUSED const draw *d, G_GNUC_UNUSED size_t i,
                         G_GNUC_UNUSED size_t j)
{
    return 1;
}

static double hilbert_entry(G_GNUC_UNUSED const draw *d, size_t i, size_t j)
{
    return 1 / (double)(i + j + 1);
}

static double vandermonde_entry(const draw *d, size_t i, size_t j)
{
    return pow(2 * along(i, d->rows) - 1, (double)j);
}

static double triangular_entry(G_GNUC_UNUSED const draw *d, size_t i, size_t j)
{
    return j < i ? 0 : j == i ? 1 : -1;
}

static double kahan_entry(G_GNUC_UNUSED const draw *d, size_t i, size_t j)
{
    const double angle = 1.2;
    return j < i ? 0 : pow(sin(angle), (double)i) * (j == i ? 1 : -cos(angle));
}

static size_t rank_of(const draw *d)
{
    return (size_t)fmax(1, round(d->recipe->rank_fraction * (double)MIN(d->rows, d->cols)));
}

static double singular_value(const sb_recipe *recipe, size_t i, size_t rank)
{
    const double t = along(i, rank), least = 1 / recipe->condition;
    if (recipe->spectrum == GEOMETRIC)
        return pow(least, t);
    if (recipe->spectrum == LINEAR)
        return 1 - t + t * least;
    return (recipe->spectrum == ONE_SMALL ? t == 1 : t > 0) ? least : 1;
}

static double *random_factor(const draw *d, uint64_t stream, size_t length, sb_error *err)
{
    double *factor = sb_algebra_new(rank_of(d) * length, err);
    for (size_t i = 0; factor != NULL && i < rank_of(d) * length; i++)
        factor[i] = sb_random_normal(d->seed, stream, i);
    return factor;
}

static void multiply_factors(const draw *d, const double *left, const double *right)
{
    sb_algebra_product((sb_factor){left, d->rows, rank_of(d), true},
                       (sb_factor){right, rank_of(d), d->cols, false}, d->a);
}

static sb_status fill_spectrum(const draw *d, sb_error *err)
{
    const size_t rank = rank_of(d);
    g_autofree double *ut = random_factor(d, LEFT, d->rows, err);
    g_autofree double *vt = random_factor(d, RIGHT, d->cols, err);
    if (ut == NULL || vt == NULL)
        return SB_ERR_MEMORY;
    SB_TRY(sb_algebra_orthonormalise(ut, rank, d->rows, err));
    SB_TRY(sb_algebra_orthonormalise(vt, rank, d->cols, err));
    for (size_t k = 0; k < rank; k++) {
        const double value = singular_value(d->recipe, k, rank);
        for (size_t j = 0; j < d->cols; j++)
            vt[k * d->cols + j] *= value;
    }
    multiply_factors(d, ut, vt);
    /* This deviation gives the noise a 2-norm of about `noise`. */
    const double deviation = d->recipe->noise / (sqrt((double)d->rows) + sqrt((double)d->cols));
    for (size_t i = 0; deviation > 0 && i < d->rows * d->cols; i++)
        d->a[i] += deviation * sb_random_normal(d->seed, ENTRIES, i);
    return SB_OK;
}

/* Small integers multiply with no rounding, so the rank is exact in either precision. */
static sb_status fill_integer_product(const draw *d, sb_error *err)
{
    g_autofree double *left = random_factor(d, LEFT, d->rows, err);
    g_autofree double *right = random_factor(d, RIGHT, d->cols, err);
    if (left == NULL || right == NULL)
        return SB_ERR_MEMORY;
    for (size_t i = 0; i < rank_of(d) * d->rows; i++)
        left[i] = round(2 * left[i]);
    for (size_t i = 0; i < rank_of(d) * d->cols; i++)
        right[i] = round(2 * right[i]);
    multiply_factors(d, left, right);
    return SB_OK;
}

typedef void edge_visitor(const draw *d, size_t edge, size_t from, size_t to);

/* The vertices are shared evenly among the components. Returns the number of edges. */
static size_t walk_edges(const draw *d, edge_visitor *visit)
{
    const size_t parts = MIN((size_t)d->recipe->components, d->rows);
    size_t edges = 0;
    for (size_t part = 0; part < parts; part++) {
        const size_t first = part * d->rows / parts, count = (part + 1) * d->rows / parts - first;
        const size_t width = d->recipe->graph == GRID ? (size_t)ceil(sqrt((double)count)) : count;
        for (size_t v = 0; v < count; v++) {
            if (v + 1 < count && (v + 1) % width != 0)
                visit(d, edges++, first + v, first + v + 1);
            if (v + width < count)
                visit(d, edges++, first + v, first + v + width);
        }
        if (d->recipe->graph == CYCLE && count > 2)
            visit(d, edges++, first + count - 1, first);
    }
    return edges;
}

static double weight_of(const draw *d, size_t edge)
{
    return pow(10, d->recipe->decades * (sb_random_unit(d->seed, WEIGHTS, edge) - 0.5));
}

static void only_count(G_GNUC_UNUSED const draw *d, G_GNUC_UNUSED size_t edge,
                       G_GNUC_UNUSED size_t from, G_GNUC_UNUSED size_t to)
{
}

static void add_to_laplacian(const draw *d, size_t edge, size_t from, size_t to)
{
    const double weight = weight_of(d, edge);
    d->a[from * d->cols + from] += weight;
    d->a[to * d->cols + to] += weight;
    d->a[from * d->cols + to] = d->a[to * d->cols + from] = -weight;
}

static void add_to_incidence(const draw *d, size_t edge, size_t from, size_t to)
{
    d->a[from * d->cols + edge] = sqrt(weight_of(d, edge));
    d->a[to * d->cols + edge] = -d->a[from * d->cols + edge];
}

static sb_status fill_laplacian(const draw *d, G_GNUC_UNUSED sb_error *err)
{
    walk_edges(d, add_to_laplacian);
    return SB_OK;
}

static sb_status fill_incidence(const draw *d, G_GNUC_UNUSED sb_error *err)
{
    walk_edges(d, add_to_incidence);
    return SB_OK;
}

#define SHAPED "scale", "aspect", "columns"

static const sb_generator generators[] = {
    {"uniform", {SHAPED}, uniform_entry, NULL},
    {"graded", {SHAPED, "decades"}, graded_entry, NULL},
    {"sparse", {SHAPED}, sparse_entry, NULL},
    {"ones", {SHAPED}, ones_entry, NULL},
    {"hilbert", {SHAPED}, hilbert_entry, NULL},
    {"vandermonde", {SHAPED}, vandermonde_entry, NULL},
    {"triangular", {SHAPED}, triangular_entry, NULL},
    {"kahan", {SHAPED}, kahan_entry, NULL},
    {"spectrum", {SHAPED, "rank_fraction", "condition", "spectrum", "noise"}, NULL, fill_spectrum},
    {"integer-product", {SHAPED, "rank_fraction"}, NULL, fill_integer_product},
    {"laplacian", {"scale", "graph", "components", "decades"}, NULL, fill_laplacian},
    {"incidence", {"scale", "graph", "components", "decades"}, NULL, fill_incidence},
};

static sb_status read_choice(sb_script *script, const char *field, const char *const *choices,
                             int *choice, sb_error *err)
{
    const char *name = choices[0];
    SB_TRY(sb_script_string(script, field, &name, err));
    for (*choice = 0; choices[*choice] != NULL; ++*choice)
        if (strcmp(name, choices[*choice]) == 0)
            return SB_OK;
    sb_error why;
    (void)sb_fail_unknown(&why, field, name, choices);
    return sb_script_fail(script, field, err, "%s", why.message);
}

static sb_status read_numbers(sb_script *script, sb_recipe *r, sb_error *err)
{
    const struct {
        const char *field;
        double *value, least, most;
        bool whole;
    } numbers[] = {
        {"aspect", &r->aspect, 1e-9, 1e6, false},
        {"columns", &r->columns, 0, SB_MATRIX_MAX_SIDE, true},
        {"rank_fraction", &r->rank_fraction, 0, 1, false},
        {"condition", &r->condition, 1, 1e300, false},
        {"noise", &r->noise, 0, 1, false},
        {"components", &r->components, 1, SB_MATRIX_MAX_SIDE, true},
        {"decades", &r->decades, 0, 300, false},
    };
    for (size_t i = 0; i < SB_COUNT(numbers); i++) {
        double *value = numbers[i].value;
        SB_TRY(sb_script_number(script, numbers[i].field, NULL, value, err));
        if (!(*value >= numbers[i].least && *value <= numbers[i].most) ||
            (numbers[i].whole && *value != floor(*value)))
            return sb_script_fail(script, numbers[i].field, err,
                                  "%s is %g, and must be a %snumber from %g to %.8g",
                                  numbers[i].field, *value, numbers[i].whole ? "whole " : "",
                                  numbers[i].least, numbers[i].most);
    }
    return SB_OK;
}

sb_status sb_recipe_read(sb_script *script, sb_recipe *recipe, sb_error *err)
{
    *recipe = (sb_recipe){.aspect = 1, .rank_fraction = 1, .condition = 1, .components = 1};
    const char *names[SB_COUNT(generators) + 1] = {NULL};
    for (size_t i = 0; i < SB_COUNT(generators); i++)
        names[i] = generators[i].name;
    int chosen = 0;
    SB_TRY(read_choice(script, "generator", names, &chosen, err));
    recipe->generator = &generators[chosen];
    SB_TRY(sb_script_check_fields(script, (const char *const[]){"generator", NULL},
                                  recipe->generator->fields, err));
    SB_TRY(read_choice(script, "spectrum", spectra, &recipe->spectrum, err));
    SB_TRY(read_choice(script, "graph", graphs, &recipe->graph, err));
    return read_numbers(script, recipe, err);
}

uint64_t sb_recipe_columns(const sb_recipe *recipe, uint64_t rows)
{
    /* Past the limit, any large answer gets the size refused. */
    if (rows == 0 || rows > SB_MATRIX_MAX_SIDE)
        return rows;
    if (recipe->generator->fill == fill_incidence)
        return walk_edges(&(draw){.recipe = recipe, .rows = rows}, only_count);
    if (recipe->columns > 0)
        return (uint64_t)recipe->columns;
    return (uint64_t)fmax(1, round(recipe->aspect * (double)rows));
}

sb_status sb_recipe_fill(const sb_recipe *recipe, uint64_t seed, sb_matrix *a, sb_error *err)
{
    const draw d = {recipe, seed, a->rows, a->cols, a->values};
    if (a->rows * a->cols == 0)
        return SB_OK;
    if (recipe->generator->fill != NULL) {
        SB_TRY(sb_algebra_load(err));
        const sb_status status = recipe->generator->fill(&d, err);
        sb_algebra_rest();
        return status;
    }
    for (size_t i = 0; i < a->rows; i++)
        for (size_t j = 0; j < a->cols; j++)
            a->values[i * a->cols + j] = recipe->generator->entry(&d, i, j);
    return SB_OK;
}
