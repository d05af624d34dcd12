/* A batch of pseudoinverses by gesvdjBatched, and one batched GEMM.
 *
 * cuSOLVER sees each matrix transposed, as T = U S V^T of m x n with U and V square, and the
 * row-major X is the column-major pseudoinverse of T. Packing the matrices one after another, and
 * screening and scaling them, is not timed. */
#include "job.h"

enum { LARGEST_SIDE = 32 };

typedef struct batch_item {
    bool needed;
    int exponent;
} batch_item;

#define JACOBI(j, suffix, ...)                                                                     \
    check((j), "gesvdjBatched",                                                                    \
          (int)((j)->f64 ? (j)->api->solver.cusolverDnDgesvdjBatched##suffix(__VA_ARGS__)          \
                         : (j)->api->solver.cusolverDnSgesvdjBatched##suffix(__VA_ARGS__)))

/* Of this many numbers for each matrix. */
static size_t bytes_of(const job *j, int entries)
{
    return (size_t)j->count * (size_t)entries * sb_type_bytes(j->spec->precision);
}

void sb_cusolver_prepare_batch(job *j)
{
    const int m = j->m = (int)sb_case_setting(j->spec, "columns", 0);
    const int n = j->n = (int)sb_case_setting(j->spec, "rows", 0);
    if (MAX(m, n) > LARGEST_SIDE || j->count > G_MAXINT / MAX(m * m, n * n)) {
        j->status = sb_fail(&j->error, SB_ERR_UNSUPPORTED,
                            "gesvdjBatched takes sides of up to 32, and 2^31 entries in all");
        return;
    }
    j->a = allocate(j, bytes_of(j, m * n));
    j->x = allocate(j, bytes_of(j, m * n));
    j->t = allocate(j, bytes_of(j, m * MAX(m, n)));
    j->u = allocate(j, bytes_of(j, m * m));
    j->v = allocate(j, bytes_of(j, n * n));
    j->s = allocate(j, bytes_of(j, m));
    j->info = allocate(j, (size_t)j->count * sizeof(int));
    j->items = g_try_new0(batch_item, (size_t)j->count);
    j->staging = g_try_malloc(bytes_of(j, m * n));
    j->host_s = g_try_malloc0(bytes_of(j, 2 * m));
    if (j->items == NULL || j->staging == NULL || j->host_s == NULL)
        j->status = sb_fail(&j->error, SB_ERR_MEMORY, "no memory for a copy of the batch");
    if (j->status != SB_OK)
        return;
    int entries = 0;
    JACOBI(j, _bufferSize, j->api->handle, CUSOLVER_EIG_MODE_VECTOR, m, n, j->t, m, j->s, j->u, m,
           j->v, n, &entries, j->api->jacobi, j->count);
    j->work_bytes = (size_t)entries * sb_type_bytes(j->spec->precision);
    j->work = allocate(j, j->work_bytes);
    j->api->host->metric(j->api->host, "peak_bytes", (double)j->peak_bytes);
}

/* One matrix of the staging area, as a case of its own whose input and output are the same. */
typedef struct single {
    sb_array a, x, status;
    const sb_array *arrays[3];
    sb_case spec;
} single;

static void view_item(const job *j, int item, single *s)
{
    const uint64_t entries = (uint64_t)j->m * (uint64_t)j->n;
    void *data = (char *)j->staging + (uint64_t)item * entries * sb_type_bytes(j->spec->precision);
    int32_t *status = (int32_t *)sb_case_output(j->spec, "status")->data + item;
    *s = (single){
        {sizeof s->a, j->spec->precision, "a", 1, entries, data},
        {sizeof s->x, j->spec->precision, "x", 1, entries, data},
        {sizeof s->status, SB_I32, "status", 1, 1, status},
        {&s->a, &s->x, &s->status},
        {.input_count = 1, .output_count = 2, .inputs = s->arrays, .outputs = s->arrays + 1}};
}

static void move_entries(const job *j, void *to, size_t to_step, const void *from, size_t from_step)
{
    const size_t size = sb_type_bytes(j->spec->precision);
    for (size_t i = 0; i < (size_t)j->m * (size_t)j->n; i++)
        memcpy((char *)to + i * to_step * size, (const char *)from + i * from_step * size, size);
}

static void *column_of(const sb_array *batch, int item)
{
    return (char *)batch->data + (size_t)item * sb_type_bytes(batch->type);
}

void sb_cusolver_upload_batch(job *j)
{
    const sb_array *a = sb_case_input(j->spec, "a");
    for (int item = 0; item < j->count; item++) {
        single s;
        view_item(j, item, &s);
        move_entries(j, s.a.data, 1, column_of(a, item), a->cols);
        j->items[item].needed = sb_kit_pinv_screen(&s.spec, &j->items[item].exponent);
        if (j->items[item].needed)
            sb_kit_rescale(&s.a, -j->items[item].exponent, s.a.data);
    }
    copy(j, j->a, j->staging, sb_array_bytes(a), cudaMemcpyHostToDevice);
    check(j, "the GPU", (int)cudaDeviceSynchronize());
}

/* Leaves a factor for each column of each U, and writes the ranks. */
static void invert_values(job *j)
{
    const size_t size = sb_type_bytes(j->spec->precision), m = (size_t)j->m;
    const int k = MIN(j->m, j->n);
    char *values = (char *)j->host_s + bytes_of(j, j->m);
    copy(j, values, j->s, bytes_of(j, k), cudaMemcpyDeviceToHost);
    int32_t *ranks = sb_case_output(j->spec, "rank")->data;
    const double cutoff = sb_case_setting(j->spec, "cutoff", 0);
    for (size_t item = 0; item < (size_t)j->count; item++)
        ranks[item] = reciprocals(j, values + item * (size_t)k * size, k, cutoff,
                                  (char *)j->host_s + item * m * size);
    copy(j, j->s, j->host_s, bytes_of(j, j->m), cudaMemcpyHostToDevice);
}

void sb_cusolver_invert_batch(job *j)
{
    const int m = j->m, n = j->n;
    const int entries = (int)(j->work_bytes / sb_type_bytes(j->spec->precision));
    copy(j, j->t, j->a, bytes_of(j, m * n), cudaMemcpyDeviceToDevice);
    JACOBI(j, , j->api->handle, CUSOLVER_EIG_MODE_VECTOR, m, n, j->t, m, j->s, j->u, m, j->v, n,
           j->work, entries, j->info, j->api->jacobi, j->count);
    invert_values(j);
    BLAS(j, dgmm, CUBLAS_SIDE_RIGHT, m, m * j->count, j->u, m, j->s, 1, j->t, m);
    BLAS(j, gemmStridedBatched, CUBLAS_OP_N, CUBLAS_OP_T, n, m, MIN(m, n), number(j, 1), j->v, n,
         n * n, j->t, m, m * m, number(j, 0), j->x, n, m * n, j->count);
}

void sb_cusolver_download_batch(job *j)
{
    const sb_array *x = sb_case_output(j->spec, "x");
    copy(j, j->staging, j->x, sb_array_bytes(x), cudaMemcpyDeviceToHost);
    for (int item = 0; item < j->count; item++) {
        single s;
        view_item(j, item, &s);
        if (j->items[item].needed)
            sb_kit_pinv_conclude(&s.spec, j->items[item].exponent, SB_PINV_UNCLAIMED);
        else
            memset(s.x.data, 0, sb_array_bytes(&s.x));
        move_entries(j, column_of(x, item), x->cols, s.x.data, 1);
    }
}
