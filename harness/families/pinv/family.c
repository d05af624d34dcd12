/* The Moore-Penrose pseudoinverse of a dense real matrix. */
#include "families/pinv/generate.h"
#include "families/pinv/verify.h"

#include <float.h>
#include <math.h>

/* The matrix, an answer and, in f64, the SVD's factors and the checks' copies. */
enum { BYTES_PER_ENTRY = 80 };
/* The vectors with which the method and the harness probe a result. */
enum { BYTES_PER_ROW = 2400 };
enum { SOLVE_ROWS = 6 };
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
    SB_TRY(source->script != NULL ? read_script(source->script, p, err)
                                  : read_file(source->path, &p->given, err));
    *problem = (sb_problem){
        .sized = p->given.values != NULL, .size = p->given.rows, .solve_size = SOLVE_ROWS};
    problem->state = g_steal_pointer(&p);
    return SB_OK;
}

static double workload_bytes(const sb_problem *problem, const sb_request *request)
{
    const pinv_problem *p = problem->state;
    const double rows = (double)(problem->sized ? p->given.rows : request->size);
    const double cols =
        (double)(problem->sized ? p->given.cols : sb_recipe_columns(&p->recipe, request->size));
    return BYTES_PER_ENTRY * rows * cols + BYTES_PER_ROW * fmax(rows, cols);
}

static bool twisted(const sb_request *request, const char *twist)
{
    return g_strcmp0(request->twist, twist) == 0;
}

static double scale_of(const pinv_problem *p, const sb_request *request)
{
    const double extreme = request->precision == SB_F64 ? 1e200 : 1e30;
    return twisted(request, "huge") ? extreme : twisted(request, "tiny") ? 1 / extreme : p->scale;
}

/* Refuses a matrix that the precision would turn into infinities or zeros. */
static sb_status round_entries(const pinv_problem *p, const sb_matrix *from, double scale,
                               const sb_array *to, sb_error *err)
{
    double largest = 0;
    for (size_t i = 0; i < from->rows * from->cols; i++)
        largest = MAX(largest, fabs(scale * from->values[i]));
    const bool f32 = to->type == SB_F32;
    if (largest > (f32 ? (double)FLT_MAX : DBL_MAX) ||
        (f32 && largest > 0 && largest < (double)FLT_MIN)) {
        g_autofree char *line = g_strdup_printf(":%zu", from->largest_line);
        return sb_fail(err, SB_ERR_INPUT, "%s%s: the largest entry, %g, is outside the range of %s",
                       p->path, from->largest_line > 0 ? line : "", largest,
                       sb_type_name(to->type));
    }
    for (size_t i = 0; i < from->rows * from->cols; i++)
        sb_array_set(to, i, scale * from->values[i]);
    return SB_OK;
}

static sb_pinv_judge *new_judge(const pinv_problem *p, const sb_request *request, const sb_array *a)
{
    const double longer = (double)MAX(a->rows, a->cols), shorter = (double)MIN(a->rows, a->cols);
    const double epsilon = a->type == SB_F64 ? DBL_EPSILON : (double)FLT_EPSILON;
    sb_pinv_judge *judge = g_new0(sb_pinv_judge, 1);
    /* In f32, millions of rows would put the default above the largest singular value. */
    judge->cutoff = p->cutoff > 0 ? p->cutoff : fmin(longer * epsilon, 0.1);
    judge->use_svd = p->reference == REFERENCE_AUTO ? longer * shorter * shorter <= LARGEST_SVD
                                                    : p->reference == REFERENCE_SVD;
    judge->demanding = request->twist != NULL;
    return judge;
}

static sb_status build(const sb_problem *problem, const sb_request *request, sb_workload *workload,
                       sb_error *err)
{
    const pinv_problem *p = problem->state;
    g_auto(sb_matrix) generated = {0};
    const sb_matrix *matrix = problem->sized ? &p->given : &generated;
    if (!problem->sized) {
        SB_TRY(sb_matrix_allocate(&generated, request->size,
                                  sb_recipe_columns(&p->recipe, request->size), MOST_ENTRIES, err));
        SB_TRY(sb_recipe_fill(&p->recipe, request->seed, &generated, err));
    }
    const sb_array *a =
        sb_workload_input(workload, "a", request->precision, matrix->rows, matrix->cols, err);
    if (a == NULL)
        return SB_ERR_MEMORY;
    SB_TRY(round_entries(p, matrix, scale_of(p, request), a, err));
    if (twisted(request, "nan"))
        sb_array_set(a, a->rows * a->cols - 2, (double)NAN);
    sb_workload_output(workload, "x", request->precision, a->cols, a->rows);
    sb_workload_output(workload, "status", SB_I32, 1, 1);

    sb_pinv_judge *judge = new_judge(p, request, a);
    sb_workload_setting(workload, "cutoff", judge->cutoff);
    workload->state = judge;
    workload->free_state = sb_pinv_judge_free;
    return SB_OK;
}

static sb_status print(sb_workload *workload, const sb_answer *answer, FILE *out,
                       G_GNUC_UNUSED sb_error *err)
{
    const sb_pinv_judge *judge = workload->state;
    if (!judge->printable)
        return SB_OK;
    const sb_array *x = sb_case_output(answer->spec, "x");
    for (size_t i = 0; i < x->rows * x->cols; i++) {
        char text[G_ASCII_DTOSTR_BUF_SIZE];
        /* Adding 0 turns -0 into 0. */
        fputs(g_ascii_formatd(text, sizeof text, x->type == SB_F64 ? "%.17g" : "%.9g",
                              sb_array_get(x, i) + 0.0),
              out);
        fputc((i + 1) % x->cols == 0 ? '\n' : ',', out);
    }
    fflush(out);
    const double *rho = judge->measures.penrose;
    sb_notice("rank %.0f, condition %.7g, Penrose residuals %.2g %.2g %.2g %.2g%s",
              judge->measures.rank, judge->truth.condition, rho[0], rho[1], rho[2], rho[3],
              judge->use_svd ? "" : ", with no SVD to compare");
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
    {"several-blocks", "uniform", 401, "columns=199", NULL, 1},
    {"wide", "uniform", 67, "columns=139", NULL, 1},
    {"zero", "uniform", 9, "scale=0", NULL, 1},
    {"huge", "uniform", 40, "columns=17", "huge", 1},
    {"tiny", "uniform", 40, "columns=17", "tiny", 1},
    {"ill-conditioned", "spectrum", 100, "condition=1e3", "hard", 0},
    {"rank-deficient", "low-rank", 150, NULL, "hard", 0},
    {"wide-rank-deficient", "incidence", 70, "components=3", "hard", 0},
    {"truncated", "spectrum", 50, "condition=10;rank_fraction=0.5;noise=1e-3;cutoff=1e-2", "hard",
     0},
    {"nan", "uniform", 33, NULL, "nan", 0},
    {0},
};

const sb_family sb_pinv_family = {
    .name = "pinv",
    .summary = "the Moore-Penrose pseudoinverse of a dense matrix",
    .constructor = "pinv",
    .extensions = (const char *const[]){".mtx", ".csv", NULL},
    .released_loose_method = "paper",
    .trials = trials,
    .open = open_problem,
    .close = close_problem,
    .bytes = workload_bytes,
    .build = build,
    .verify = sb_pinv_verify,
    .vary = sb_pinv_vary,
    .print = print,
};
