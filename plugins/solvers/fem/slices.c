#include "solvers/fem/slices.h"

#include <math.h>

/* With fewer rows in a slice, its 64-bit values would not be aligned. */
enum { LEAST_SLICE = 4, GPU_SLICE = 32, FAR = -1, NO_COLUMN = -1 };

/* The kernels' `slice`. */
typedef struct slice {
    int32_t start, width, base;
} slice;

typedef struct packing {
    const sb_sparse *from;
    sb_matrix_role role;
    bool network;
    sb_type type; /* Of the kernels' reals. */
    int64_t slice_rows, value_bytes;
} packing;

int64_t sb_slice_rows(const sb_job *job)
{
    return job->traits->kind == SB_KIND_CPU ? MAX(job->lanes, LEAST_SLICE) : GPU_SLICE;
}

/* ---- Buffers that the host fills: in place on the CPU, and otherwise through a copy ---- */

typedef struct filling {
    sb_buffer *buffer;
    void *host;
} filling;

static filling open_filling(sb_job *job, int64_t count, size_t item_bytes)
{
    filling f = {sb_job_packed_scratch(job, (size_t)count * item_bytes), NULL};
    if (f.buffer)
        f.host = job->traits->kind == SB_KIND_CPU ? f.buffer->native
                                                  : sb_assembly_alloc(job, f.buffer->bytes, 1);
    return f;
}

static sb_buffer *close_filling(sb_job *job, const filling *f)
{
    if (f->buffer && job->traits->kind != SB_KIND_CPU) {
        sb_job_write(job, f->buffer, 0, f->buffer->bytes, f->host);
        g_free(f->host);
    }
    return f->buffer;
}

/* ---- One slice ---- */

/* The column that a row leaves out: a network's diagonal, or the ground, whose value is 0. */
static int32_t skipped_column(const packing *p, int64_t row)
{
    if (p->network)
        return (int32_t)row;
    return p->role == SB_ROLE_UP ? SB_GROUND : NO_COLUMN;
}

static int64_t column_bytes(const slice *s)
{
    return s->base == FAR ? sizeof(int32_t) : sizeof(uint16_t);
}

static slice measure_slice(const packing *p, int64_t first, int64_t *reach)
{
    const sb_sparse *from = p->from;
    int32_t width = 0, least = from->column_count - 1, most = 0;
    for (int64_t row = first; row < MIN(first + p->slice_rows, from->row_count); row++) {
        const int32_t skipped = skipped_column(p, row);
        int32_t length = 0;
        SB_FOR_ENTRIES (at, from, row) {
            const int32_t column = from->columns[at];
            length += column != skipped;
            least = MIN(least, column != skipped ? column : least);
            most = MAX(most, column);
        }
        width = MAX(width, length);
    }
    *reach = MAX(*reach, MAX(most - first, first + p->slice_rows - least));
    return (slice){.width = width, .base = most - least <= UINT16_MAX ? least : FAR};
}

/* One over the sum of the row's magnitudes, or 0 if its node is held. */
static double inverse_of_row(const sb_sparse *network, int64_t row)
{
    double diagonal = 0, others = 0;
    SB_FOR_ENTRIES (at, network, row) {
        const double value = (network->columns[at] != row) * sb_sparse_value(network, at);
        diagonal -= value;
        others += fabs(value);
    }
    return diagonal > 0 ? 1 / (network->scale * (diagonal + others)) : 0;
}

/* Keeps the 16 bits after the sign of x, as a real of this type, and gives the power of 2 in it.
 * The rounding is down, which is safe for a Jacobi step. */
static double shorten_inverse(double x, sb_type type, uint16_t *kept)
{
    if (type == SB_F32) {
        const float narrow = (float)x;
        uint32_t bits;
        memcpy(&bits, &narrow, sizeof bits);
        *kept = (uint16_t)(bits >> 15);
        x = (double)narrow;
    }
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    if (type == SB_F64)
        *kept = (uint16_t)(bits >> 47);
    bits &= UINT64_C(0x7ff) << 52;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* The upper 16 bits of an f32. Entries (i, j) and (j, i) can differ in their last bits, and must
 * still round alike. So the rounding turns a little off the middle, where round numbers lie. */
static uint16_t upper_half(double x)
{
    enum { NEARLY_HALF = 0x7f35 };
    const float narrow = (float)x;
    uint32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    return (uint16_t)((bits + NEARLY_HALF) >> 16);
}

/* Writes a row into a record that has been zeroed. A network's is multiplied by `factor`. */
static void fill_row(const packing *p, const slice *s, char *record, int64_t row, double factor)
{
    void *values = record, *columns = record + s->width * p->slice_rows * p->value_bytes;
    const int32_t skipped = skipped_column(p, row);
    int64_t to = row & (p->slice_rows - 1);
    SB_FOR_ENTRIES (at, p->from, row) {
        const int32_t column = p->from->columns[at];
        if (column == skipped)
            continue;
        if (!p->network)
            ((uint16_t *)values)[to] = sb_sparse_weight(p->from, at);
        else if (p->role == SB_ROLE_ROUGH_NETWORK)
            ((uint16_t *)values)[to] = upper_half(factor * sb_sparse_value(p->from, at));
        else if (p->value_bytes == sizeof(float))
            ((float *)values)[to] = (float)(factor * sb_sparse_value(p->from, at));
        else
            ((double *)values)[to] = factor * sb_sparse_value(p->from, at);
        if (s->base == FAR)
            ((int32_t *)columns)[to] = column;
        else
            ((uint16_t *)columns)[to] = (uint16_t)(column - s->base);
        to += p->slice_rows;
    }
}

static void fill_slice(const packing *p, const slice *s, int64_t first, char *records,
                       uint16_t *inverses)
{
    char *record = records + s->start * p->slice_rows * (int64_t)sizeof(uint16_t);
    memset(record, 0, (size_t)(s->width * p->slice_rows * (p->value_bytes + column_bytes(s))));
    for (int64_t row = first; row < first + p->slice_rows; row++) {
        const bool exists = row < p->from->row_count;
        double factor = 1;
        if (p->network) {
            const double inverse = exists ? inverse_of_row(p->from, row) : 0;
            factor = p->from->scale * shorten_inverse(inverse, p->type, &inverses[row]);
        }
        if (exists)
            fill_row(p, s, record, row, factor);
    }
}

/* ---- The matrix ---- */

sb_matrix sb_matrix_upload(sb_job *job, const sb_sparse *from, sb_matrix_role role)
{
    const sb_type type = job->spec->precision;
    const packing p = {
        .from = from,
        .role = role,
        .type = type,
        .network = role == SB_ROLE_NETWORK || role == SB_ROLE_ROUGH_NETWORK,
        .slice_rows = sb_slice_rows(job),
        .value_bytes = (int64_t)(role == SB_ROLE_NETWORK ? sb_type_bytes(type) : sizeof(uint16_t)),
    };
    const int64_t count = (from->row_count + p.slice_rows - 1) / p.slice_rows;
    sb_matrix matrix = {.rows = count * p.slice_rows, .rough = role == SB_ROLE_ROUGH_NETWORK};
    const filling table = open_filling(job, count, sizeof(slice));
    slice *slices = table.host;
    int64_t end = 0;
    for (int64_t k = 0; slices && k < count; k++) {
        slices[k] = measure_slice(&p, k * p.slice_rows, &matrix.reach);
        slices[k].start = (int32_t)end;
        end += slices[k].width * (p.value_bytes + column_bytes(&slices[k])) / 2;
        matrix.entries += slices[k].width * p.slice_rows;
    }
    if (end > INT32_MAX)
        sb_job_fail(job, SB_ERR_UNSUPPORTED, "the preconditioner outgrows 32-bit indices");

    const filling records = open_filling(job, end * p.slice_rows, sizeof(uint16_t));
    const filling inverse =
        p.network ? open_filling(job, matrix.rows, sizeof(uint16_t)) : (filling){0};
    for (int64_t k = 0; slices && sb_job_ok(job) && k < count; k++)
        fill_slice(&p, &slices[k], k * p.slice_rows, records.host, inverse.host);
    matrix.slices = close_filling(job, &table);
    matrix.records = close_filling(job, &records);
    matrix.inverse = close_filling(job, &inverse);
    return matrix;
}

void sb_matrix_discard(sb_job *job, const sb_matrix *matrix)
{
    sb_job_discard(job, matrix->slices);
    sb_job_discard(job, matrix->records);
    sb_job_discard(job, matrix->inverse);
}
