#include "eigen.h"

#include <float.h>
#include <math.h>

enum { LONGEST_SIDE = 512, LONGEST_FIXED_SIDE = 16, LEAST_FIXED_BATCH = 1000 };

static const char cod_source[] = {
#include "cod.inc"
};

typedef int compiled_invert(const double *a, double *x, long stride, int rows, int columns,
                            double scale, double cutoff);

/* A single matrix is laid out as a batch of one is, and has no output "rank". */
typedef struct job {
    sb_kit_job kit;
    sb_kit_entry *invert;
    size_t rows, columns, count;
    double cutoff;
    const double *a;
    double *x;
    int32_t *status, *rank;
} job;

/* Infinity if an entry is NaN. */
static double largest_entry(const job *j, const double *matrix)
{
    double largest = 0;
    bool finite = true;
    for (size_t i = 0; i < j->rows * j->columns; i++) {
        const double size = fabs(matrix[i * j->count]);
        largest = size > largest ? size : largest;
        finite &= size <= DBL_MAX;
    }
    return finite ? largest : HUGE_VAL;
}

static sb_pinv_status invert(const job *j, const double *a, double *x, int32_t *rank)
{
    const double largest = largest_entry(j, a);
    if (largest == 0 || isinf(largest)) {
        for (size_t i = 0; i < j->rows * j->columns; i++)
            x[i * j->count] = 0;
        return largest == 0 ? SB_PINV_SOLVED : SB_PINV_NOT_FINITE;
    }
    /* Householder's norms overflow long before the entries do. */
    const bool extreme = largest < 0x1p-30 || largest > 0x1p30;
    const double scale = extreme ? ldexp(1, -ilogb(fmax(largest, DBL_MIN))) : 1;
    *rank = ((compiled_invert *)j->invert)(a, x, (long)j->count, (int)j->rows, (int)j->columns,
                                           scale, j->cutoff);
    if (extreme && isinf(largest_entry(j, x)))
        return SB_PINV_OVERFLOW;
    return SB_PINV_UNCLAIMED; /* It cuts at pivots, which only estimate the singular values. */
}

static void invert_range(void *handle, SB_UNUSED unsigned thread, uint64_t begin, uint64_t end)
{
    const job *j = handle;
    for (uint64_t k = begin; k < end; k++) {
        int32_t rank = 0;
        j->status[k] = (int32_t)invert(j, j->a + k, j->x + k, &rank);
        if (j->rank != NULL)
            j->rank[k] = rank;
    }
}

void pinv_run(void *handle)
{
    job *j = handle;
    sb_kit_parallel(&j->kit, j->count, invert_range);
}

sb_status pinv_create(const sb_host *host, const sb_case *spec, void **created, sb_error *err)
{
    const sb_status status = sb_kit_job_new(host, spec, sizeof(job), created, err);
    if (status != SB_OK)
        return status;
    job *j = *created;
    const sb_array *a = sb_case_input(spec, "a"), *rank = sb_case_output(spec, "rank");
    j->rows = rank != NULL ? (size_t)sb_case_setting(spec, "rows", 0) : a->rows;
    j->columns = rank != NULL ? (size_t)sb_case_setting(spec, "columns", 0) : a->cols;
    j->count = rank != NULL ? rank->cols : 1;
    j->cutoff = sb_case_setting(spec, "cutoff", 0);
    j->a = a->data;
    j->x = sb_case_output(spec, "x")->data;
    j->status = sb_case_output(spec, "status")->data;
    j->rank = rank != NULL ? rank->data : NULL;

    const size_t side = j->rows > j->columns ? j->rows : j->columns;
    if (side > LONGEST_SIDE)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "it takes sides of at most %d", LONGEST_SIDE);
    const bool fixed = j->count >= LEAST_FIXED_BATCH && side <= LONGEST_FIXED_SIDE && j->rows > 1 &&
                       j->columns > 1;
    const char *source =
        sb_kit_format(&j->kit, "enum { ROWS = %d, COLUMNS = %d };\n%s", fixed ? (int)j->rows : -1,
                      fixed ? (int)j->columns : -1, cod_source);
    return sb_kit_build(&j->kit, SB_KIT_CXX, source, fixed ? EIGEN_FLAGS " -O3" : EIGEN_FLAGS,
                        "invert", &j->invert, err);
}
