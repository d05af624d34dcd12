/* The Moore-Penrose pseudoinverse of a dense matrix, or of each of a batch of small ones. */
#include "base/random.h"
#include "families/pinv/generate.h"
#include "families/pinv/pinv.h"

#include <float.h>
#include <math.h>

/* The matrix, an answer and, in f64, the SVD's factors and the checks' copies. */
enum { BYTES_PER_ENTRY = 80 };
/* The vectors with which the method and the harness probe a result. */
enum { BYTES_PER_ROW = 2400 };
enum { SOLVE_ROWS = 6 };
enum { MOST_IN_BATCH = 1 << 26, MOST_ENTRIES_IN_BATCH = 16384 };
#define MOST_ENTRIES (UINT64_C(1) << 30)
/* Longer side times shorter side squared. Here the SVD takes some tens of seconds on two cores. */
#define LARGEST_SVD 4e10

enum { REFERENCE_AUTO, REFERENCE_SVD, REFERENCE_NONE };

typedef struct pinv_problem {
    char *path;
    sb_matrix given; /* It has no values if there is a recipe. */
    sb_recipe recipe;
    double scale, cutoff; /* A cutoff of 0 is the default one. */
    int reference;
    int64_t batch; /* 0 for one matrix. A given one is then that many, one above the other. */
} pinv_problem;

static void close_problem(void *state)
{
    pinv_problem *p = state;
    sb_matrix_clear(&p->given);
    g_free(p->path);
    g_free(p);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pinv_problem, close_problem)

static uint64_t most_entries(void)
{
    return (uint64_t)fmin(MOST_ENTRIES, sb_memory_available() / BYTES_PER_ENTRY);
}

static sb_status read_file(const char *path, sb_matrix *matrix, sb_error *err)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    if (g_str_has_suffix(lower, ".mtx"))
        return sb_matrix_read_market(path, most_entries(), matrix, err);
    SB_TRY(sb_matrix_read_csv(path, most_entries(), matrix, err));
    if (matrix->skipped_lines > 0)
        sb_notice("%s: skipped what is above line %zu, where the numbers start", path,
                  matrix->skipped_lines + 1);
    return SB_OK;
}

static sb_status read_rows(sb_script *script, sb_matrix *matrix, sb_error *err)
{
    SB_TRY(sb_script_check_fields(script, (const char *const[]){"matrix", NULL},
                                  (const char *const[]){"scale", NULL}, err));
    const bool table = sb_script_type(script, "matrix") == SB_FIELD_TABLE;
    g_auto(GStrv) keys = table ? sb_script_keys(script, "matrix") : NULL;
    const size_t rows = table ? g_strv_length(keys) : 0;
    g_autoptr(GArray) row = g_array_new(FALSE, FALSE, sizeof(double));
    for (size_t i = 0; i < MAX(rows, 1); i++) {
        g_autofree char *field = g_strdup_printf("matrix.%zu", i + 1);
        if (!table || sb_script_type(script, field) != SB_FIELD_TABLE)
            return sb_script_fail(script, "matrix", err,
                                  "matrix must be a list of rows, such as { { 1, 2 }, { 3, 4 } }");
        SB_TRY(sb_script_numbers(script, field, NULL, row, err));
        if (i == 0)
            SB_TRY(sb_matrix_allocate(matrix, rows, row->len, most_entries(), err));
        if (row->len != matrix->cols)
            return sb_script_fail(script, "matrix", err,
                                  "row %zu has %u entries, and row 1 has %zu", i + 1, row->len,
                                  matrix->cols);
        for (size_t j = 0; j < row->len; j++) {
            if (!isfinite(g_array_index(row, double, j)))
                return sb_script_fail(script, "matrix", err, "entry (%zu, %zu) is not finite",
                                      i + 1, j + 1);
            sb_matrix_set(matrix, i, j, g_array_index(row, double, j), 0);
        }
    }
    return SB_OK;
}

static sb_status read_script(sb_script *script, pinv_problem *p, sb_error *err)
{
    SB_TRY(sb_script_type(script, "matrix") == SB_FIELD_ABSENT
               ? sb_recipe_read(script, &p->recipe, err)
               : read_rows(script, &p->given, err));
    SB_TRY(sb_script_number(script, "scale", NULL, &p->scale, err));
    return isfinite(p->scale) ? SB_OK : sb_script_fail(script, "scale", err, "scale is not finite");
}

static sb_status open_problem(const sb_source *source, sb_problem *problem, sb_error *err)
{
    if (source->inputs != NULL)
        return sb_fail(
            err, SB_ERR_INPUT,
            "--inputs does not apply to a pseudoinverse; name the matrix's file instead");
    g_autoptr(pinv_problem) p = g_new(pinv_problem, 1);
    *p = (pinv_problem){.path = g_strdup(source->path), .scale = 1};
    SB_TRY(sb_options_real(source->options, "cutoff", 1e-30, 0.4, &p->cutoff, err));
    SB_TRY(sb_options_choice(source->options, "reference",
                             (const char *const[]){"auto", "svd", "none", NULL}, &p->reference,
                             err));
    SB_TRY(sb_options_integer(source->options, "batch", 1, MOST_IN_BATCH, &p->batch, err));
    SB_TRY(source->script != NULL ? read_script(source->script, p, err)
                                  : read_file(source->path, &p->given, err));
    const size_t matrices = (size_t)MAX(p->batch, 1), rows = p->given.rows >> p->given.is_complex;
    if (rows % matrices != 0)
        return sb_fail(err, SB_ERR_INPUT,
                       "%s: %zu rows do not make -P batch=%zu matrices of one size", p->path, rows,
                       matrices);
    *problem = (sb_problem){.sized = p->given.values != NULL,
                            .size = p->given.rows / matrices,
                            .solve_size = SOLVE_ROWS};
    problem->state = g_steal_pointer(&p);
    return SB_OK;
}

static sb_pinv_case shape_of(const sb_problem *problem, const sb_request *request)
{
    const pinv_problem *p = problem->state;
    return (sb_pinv_case){.rows = problem->sized ? problem->size : request->size,
                          .cols = problem->sized ? p->given.cols
                                                 : sb_recipe_columns(&p->recipe, request->size),
                          .batch = (uint64_t)p->batch,
                          .is_complex = p->given.is_complex,
                          .solving = request->solving};
}

static double workload_bytes(const sb_problem *problem, const sb_request *request)
{
    const sb_pinv_case c = shape_of(problem, request);
    const double entries = (double)c.rows * (double)c.cols;
    const double of_batch = (double)c.batch * (2 * entries + 2) * sizeof(double);
    return BYTES_PER_ENTRY * entries + BYTES_PER_ROW * (double)MAX(c.rows, c.cols) + of_batch;
}

/* The twist "mixed" gives each matrix of a batch one of these in turn. */
static bool twisted(const sb_request *request, uint64_t item, const char *twist)
{
    static const char *const turns[] = {"", "zero", "huge", "tiny", "repeated", "", "nan"};
    const bool mixed = g_strcmp0(request->twist, "mixed") == 0;
    return g_strcmp0(mixed ? turns[item % SB_COUNT(turns)] : request->twist, twist) == 0;
}

static double scale_of(const pinv_problem *p, const sb_request *request, uint64_t item)
{
    const double extreme = request->precision == SB_F64 ? 1e200 : 1e30;
    if (twisted(request, item, "zero"))
        return 0;
    return twisted(request, item, "huge")   ? extreme
           : twisted(request, item, "tiny") ? 1 / extreme
                                            : p->scale;
}

/* Refuses a matrix that the precision would turn into infinities or zeros. */
static sb_status round_entries(const pinv_problem *p, const sb_matrix *from, double scale,
                               uint64_t item, const sb_array *to, sb_error *err)
{
    double largest = 0;
    for (size_t i = 0; i < from->rows * from->cols; i++)
        largest = MAX(largest, fabs(scale * from->values[i]));
    const bool f32 = to->type == SB_F32;
    if (largest > (f32 ? (double)FLT_MAX : DBL_MAX) ||
        (f32 && largest > 0 && largest < (double)FLT_MIN)) {
        g_autofree char *place = p->batch > 0 ? g_strdup_printf(": matrix %" PRIu64, item + 1)
                                              : g_strdup_printf(":%zu", from->largest_line);
        return sb_fail(err, SB_ERR_INPUT, "%s%s: the largest entry, %g, is outside the range of %s",
                       p->path, p->batch > 0 || from->largest_line > 0 ? place : "", largest,
                       sb_type_name(to->type));
    }
    for (size_t i = 0; i < from->rows * from->cols; i++)
        sb_array_set(to, i * (size_t)MAX(p->batch, 1) + item, scale * from->values[i]);
    return SB_OK;
}

static sb_status fill_item(const pinv_problem *p, const sb_request *request, const sb_pinv_case *c,
                           uint64_t item, const sb_array *a, sb_error *err)
{
    g_auto(sb_matrix) generated = {0};
    sb_matrix matrix = p->given;
    if (matrix.values != NULL) {
        matrix.rows = c->rows;
        matrix.values += item * c->rows * c->cols;
    } else {
        const uint64_t seed = item == 0 ? request->seed : sb_random_bits(request->seed, 0, item);
        SB_TRY(sb_matrix_allocate(&generated, c->rows, c->cols, MOST_ENTRIES, err));
        SB_TRY(sb_recipe_fill(&p->recipe, seed, &generated, err));
        matrix = generated;
    }
    if (twisted(request, item, "repeated"))
        memcpy(matrix.values, matrix.values + c->cols, c->cols * sizeof(double));
    SB_TRY(round_entries(p, &matrix, scale_of(p, request, item), item, a, err));
    if (twisted(request, item, "nan"))
        sb_array_set(a, (c->rows * c->cols - 2) * MAX(c->batch, 1) + item, (double)NAN);
    return SB_OK;
}

static sb_pinv_judge new_judge(const pinv_problem *p, const sb_request *request,
                               const sb_pinv_case *c)
{
    const double longer = (double)MAX(c->rows, c->cols), shorter = (double)MIN(c->rows, c->cols);
    const double epsilon = request->precision == SB_F64 ? DBL_EPSILON : (double)FLT_EPSILON;
    /* In f32, millions of rows would put the default above the largest singular value. */
    return (sb_pinv_judge){.cutoff = p->cutoff > 0 ? p->cutoff : fmin(longer * epsilon, 0.1),
                           .use_svd = p->reference == REFERENCE_AUTO
                                          ? longer * shorter * shorter <= LARGEST_SVD
                                          : p->reference == REFERENCE_SVD,
                           .demanding = request->twist != NULL};
}

static void free_case(void *state)
{
    sb_pinv_case *c = state;
    sb_pinv_judge_clear(&c->judge);
    g_free(c->outcomes);
    g_free(c);
}

static sb_status declare_batch(const sb_pinv_case *c, sb_workload *workload, sb_error *err)
{
    const double entries = (double)c->rows * (double)c->cols;
    if (entries == 0 || entries > MOST_ENTRIES_IN_BATCH)
        return sb_fail(err, SB_ERR_INPUT,
                       "a matrix of a batch has from 1 to %d entries, and these are %zu x %zu",
                       MOST_ENTRIES_IN_BATCH, c->rows, c->cols);
    sb_workload_need(workload, "batch");
    sb_workload_setting(workload, "batch", (double)c->batch);
    sb_workload_setting(workload, "rows", (double)c->rows);
    sb_workload_setting(workload, "columns", (double)c->cols);
    sb_workload_output(workload, "x", workload->precision, c->rows * c->cols, c->batch);
    sb_workload_output(workload, "status", SB_I32, 1, c->batch);
    sb_workload_output(workload, "rank", SB_I32, 1, c->batch);
    return SB_OK;
}

static sb_status build(const sb_problem *problem, const sb_request *request, sb_workload *workload,
                       sb_error *err)
{
    const pinv_problem *p = problem->state;
    sb_pinv_case *c = workload->state = g_new(sb_pinv_case, 1);
    workload->free_state = free_case;
    *c = shape_of(problem, request);
    c->judge = new_judge(p, request, c);
    c->outcomes = g_new0(uint8_t, c->batch + 1);
    sb_workload_setting(workload, "cutoff", c->judge.cutoff);
    if (c->batch > 0) {
        SB_TRY(declare_batch(c, workload, err));
    } else {
        SB_TRY(sb_matrix_check_size(c->rows, c->cols, MOST_ENTRIES, err));
        sb_workload_output(workload, "x", request->precision, c->cols, c->rows);
        sb_workload_output(workload, "status", SB_I32, 1, 1);
    }
    const sb_array *a = sb_workload_input(workload, "a", request->precision,
                                          c->batch > 0 ? c->rows * c->cols : c->rows,
                                          c->batch > 0 ? c->batch : c->cols, err);
    if (a == NULL)
        return SB_ERR_MEMORY;
    for (uint64_t item = 0; item < MAX(c->batch, 1); item++)
        SB_TRY(fill_item(p, request, c, item, a, err));
    return SB_OK;
}

/* A loose method may reject its result on all but the first few. A twist stops the others. */
static const sb_trial trials[] = {
    {"empty", "uniform", 0, NULL, NULL, 1},
    {"one-entry", "uniform", 1, NULL, NULL, 1},
    {"one-column", "uniform", 37, "columns=1", NULL, 1},
    {"one-row", "uniform", 1, "columns=37", NULL, 1},
    {"below-a-block", "uniform", 127, "columns=63", NULL, 1},
    {"above-a-block", "uniform", 131, "columns=65", NULL, 1},
    {"several-blocks", "uniform", 263, "columns=131", NULL, 1},
    {"wide", "uniform", 67, "columns=139", NULL, 1},
    {"zero", "uniform", 9, "scale=0", NULL, 1},
    {"huge", "uniform", 40, "columns=17", "huge", 1},
    {"tiny", "uniform", 40, "columns=17", "tiny", 1},
    {"ill-conditioned", "spectrum", 100, "condition=1e3", "hard", 0},
    {"rank-deficient", "low-rank", 105, NULL, "hard", 0},
    {"wide-rank-deficient", "incidence", 70, "components=3", "hard", 0},
    {"truncated", "spectrum", 50, "condition=10;rank_fraction=0.5;noise=1e-3;cutoff=1e-2", "hard",
     0},
    {"nan", "uniform", 33, NULL, "nan", 0},
    {"symmetric", "laplacian", 70, "components=2", "hard", 0},
    {"skinny", "low-rank", 521, "columns=5;rank_fraction=0.8", "hard", 0},
    {"batch", "uniform", 3, "columns=5;batch=67", NULL, 1},
    {"mixed-batch", "uniform", 3, "columns=5;batch=131", "mixed", 0.7},
    {"batch-of-larger", "low-rank", 13, "batch=5", "hard", 0},
    {0},
};

const sb_family sb_pinv_family = {
    .name = "pinv",
    .summary = "the Moore-Penrose pseudoinverse of a dense matrix",
    .constructor = "pinv",
    .extensions = (const char *const[]){".mtx", ".csv", ".txt", NULL},
    .released_loose_method = "paper",
    .trials = trials,
    .open = open_problem,
    .close = close_problem,
    .bytes = workload_bytes,
    .build = build,
    .verify = sb_pinv_verify,
    .vary = sb_pinv_vary,
    .print = sb_pinv_print,
};
