#include "solvers/fem/assembly.h"

#include <sys/mman.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

void sb_list_clear(sb_list *list)
{
    g_free(list->data);
    *list = (sb_list){0};
}

static void fail_memory(sb_job *job, size_t bytes)
{
    sb_job_fail(job, SB_ERR_MEMORY, "no memory for %zu bytes of tables", bytes);
}

void *sb_assembly_alloc(sb_job *job, size_t count, size_t item_bytes)
{
    void *memory = sb_job_ok(job) ? g_try_malloc0_n(count + 1, item_bytes) : NULL;
    if (!memory)
        fail_memory(job, count * item_bytes);
    /* Taking a fault for every small page costs as much as building the solve's levels. */
    const size_t skipped = -(uintptr_t)memory % HUGE_PAGE_BYTES, bytes = count * item_bytes;
    if (memory && bytes >= skipped + HUGE_PAGE_BYTES)
        (void)madvise((char *)memory + skipped,
                      (bytes - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    return memory;
}

void *sb_list_extend(sb_job *job, sb_list *list, size_t count, size_t item_bytes)
{
    const size_t bytes = count * item_bytes;
    if (!sb_job_ok(job))
        return NULL;
    if (!list->data || list->bytes + bytes > list->room) {
        const size_t room = list->bytes + MAX(bytes, list->bytes / 2 + 4096);
        void *grown = g_try_realloc(list->data, room);
        if (!grown) {
            fail_memory(job, room);
            return NULL;
        }
        list->data = grown;
        list->room = room;
    }
    list->bytes += bytes;
    return memset((char *)list->data + list->bytes - bytes, 0, bytes);
}

void sb_list_add(sb_job *job, sb_list *list, const int64_t *values, size_t count)
{
    int32_t *words = sb_list_extend(job, list, count, sizeof *words);
    for (size_t i = 0; words && i < count; i++) {
        /* With a margin, since kernels step past a table's end before they stop. */
        if (values[i] > INT32_MAX - (1 << 16))
            sb_job_fail(job, SB_ERR_UNSUPPORTED, "the tables of %s outgrow 32-bit indices",
                        job->spec->method);
        words[i] = (int32_t)values[i];
    }
}

void sb_list_narrow(sb_list *list, size_t item_bytes)
{
    const size_t half = item_bytes / 2, low = G_BYTE_ORDER == G_BIG_ENDIAN ? half : 0;
    char *bytes = list->data;
    list->bytes /= 2;
    for (size_t at = 0; at < list->bytes; at += half)
        memmove(bytes + at, bytes + 2 * at + low, half);
}

bool sb_list_try_narrowing(sb_list *list)
{
    for (int64_t k = 0; k < sb_list_words(list); k++)
        if (((const int32_t *)list->data)[k] > UINT16_MAX)
            return false;
    sb_list_narrow(list, sizeof(int32_t));
    return true;
}

sb_buffer *sb_list_upload(sb_job *job, sb_list *list)
{
    ((sb_assembly *)job->state)->setup_bytes += (double)list->bytes;
    sb_buffer *buffer = sb_job_constant(job, list->data, list->bytes);
    sb_list_clear(list);
    return buffer;
}

sb_buffer *sb_assembly_workspace(sb_job *job, int64_t values)
{
    sb_assembly *a = job->state;
    const size_t bytes = (size_t)values * a->real_bytes;
    sb_job_metric(job, "workspace_bytes", (double)bytes);
    a->setup_bytes += (double)bytes;
    return sb_job_scratch(job, bytes);
}

bool sb_uses_build(sb_job *job, sb_uses *uses)
{
    const sb_fem *fem = &((const sb_assembly *)job->state)->fem;
    const int32_t total = fem->cell_count * fem->cell_nodes;
    int32_t *ends = sb_assembly_alloc(job, (size_t)fem->node_count, sizeof *ends);
    *uses = (sb_uses){ends, sb_assembly_alloc(job, (size_t)total, sizeof(int32_t))};
    if (!ends || !uses->uses)
        return false;
    for (int32_t use = 0; use < total; use++)
        ends[fem->cells[use]]++;
    for (int32_t node = 0; node < fem->node_count; node++)
        ends[node + 1] += ends[node];
    /* Filled from the back, each node's end becomes its start. */
    for (int32_t use = total - 1; use >= 0; use--)
        uses->uses[--ends[fem->cells[use]]] = use;
    return true;
}

void sb_uses_clear(sb_uses *uses)
{
    g_clear_pointer(&uses->starts, g_free);
    g_clear_pointer(&uses->uses, g_free);
}
