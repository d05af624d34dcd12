/* global-nz and shared-nz: partitions and lists for kernels/fem/by-nonzero.h. The sizes of the
 * groups are those of Cecka's own code. */
#include "solvers/fem/assembly.h"

enum { CELL_GROUP = 256, CHUNK_GROUP = 512, PART_GROUP = 160 };
enum { BLOCK = 32, PART_VERTICES = 512, PART_NODES = 1536 };

typedef struct by_nonzero {
    unsigned group, cell_group;
    int32_t slot_size; /* From one cell's record to the next. */
    int32_t capacity;  /* The outputs of a chunk, or the cells of a part. */
    sb_buffer *parts, *members, *local_nodes, *chunks, *lists, *records;
} by_nonzero;

/* Some drivers keep a few bytes for themselves. */
static int32_t shared_reals(const sb_job *job, size_t most_bytes)
{
    const size_t bytes = MIN(job->traits->shared_bytes - 256, most_bytes);
    return (int32_t)(bytes / sb_type_bytes(job->spec->precision));
}

/* ---- Lists ---- */

/* The runs of one group, which stay whole when they are dealt to its work items. */
typedef struct dealer {
    sb_job *job;
    const sb_fem *fem;
    sb_uses u;
    sb_list words, lengths, work, lists;
    /* Value k of the record of cell c is at (p / block * slot_size + k) * block + p % block, where
     * p is places[c], or c if there are no places. */
    int32_t block, slot_size, *places;
    int64_t group;
} dealer;

static void dealer_clear(dealer *d)
{
    sb_uses_clear(&d->u);
    sb_list_clear(&d->words);
    sb_list_clear(&d->lengths);
    sb_list_clear(&d->work);
    sb_list_clear(&d->lists);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(dealer, dealer_clear)

static dealer new_dealer(sb_job *job, int32_t block)
{
    const sb_assembly *a = job->state;
    const by_nonzero *s = a->own;
    dealer d = {.job = job, .fem = &a->fem, .block = block, .slot_size = s->slot_size};
    d.group = s->group;
    (void)sb_uses_build(job, &d.u);
    return d;
}

static int32_t *workspace(dealer *d, int64_t count)
{
    d->work.bytes = 0;
    return sb_list_extend(d->job, &d->work, (size_t)count, sizeof(int32_t));
}

static int64_t depth(const dealer *d)
{
    return sb_list_words(&d->lists) / d->group;
}

/* The word that adds entry (i, j) of a cell, or for j = n its load. */
static int32_t source_word(const dealer *d, int32_t cell, int32_t i, int32_t j)
{
    const int32_t n = d->fem->cell_nodes, low = MIN(i, j), high = MAX(i, j);
    const int32_t k = j == n ? n * (n + 1) / 2 + i : low * n - low * (low + 1) / 2 + high;
    const int32_t place = d->places ? d->places[cell] : cell;
    return (place / d->block * d->slot_size + k) * d->block + place % d->block + 1;
}

/* Adds a run for each entry of the row, and one for its load. */
static void add_row(dealer *d, int32_t row, int32_t first_output, int32_t load_output)
{
    const sb_fem *fem = d->fem;
    const int32_t n = fem->cell_nodes, start = fem->row_starts[row];
    const int32_t length = fem->row_starts[row + 1] - start;
    const int32_t *uses = d->u.uses + d->u.starts[row];
    const int32_t count = d->u.starts[row + 1] - d->u.starts[row], sources = count * (n + 1);
    int32_t *lengths = sb_list_extend(d->job, &d->lengths, (size_t)length + 1, sizeof *lengths);
    int32_t *words = sb_list_extend(d->job, &d->words, (size_t)sources + (size_t)length + 1, 4);
    int32_t *slots = workspace(d, sources + length + 1);
    if (!lengths || !words || !slots)
        return;
    int32_t *next = slots + sources;
    for (int32_t k = 0; k < count; k++) {
        sb_fem_slots(fem, uses[k] / n, uses[k] % n, slots + k * (n + 1));
        slots[k * (n + 1) + n] = start + length;
    }
    for (int32_t k = 0; k < sources; k++)
        lengths[slots[k] - start]++;
    for (int32_t entry = 0, at = 0; entry <= length; entry++) {
        next[entry] = at;
        at += ++lengths[entry];
        words[at - 1] = -(entry < length ? first_output + entry : load_output) - 1;
    }
    for (int32_t k = 0; k < count; k++)
        for (int32_t j = 0; j <= n; j++)
            words[next[*slots++ - start]++] = source_word(d, uses[k] / n, uses[k] % n, j);
}

/* Deals the runs, longest first, each to the least loaded work item, and appends their list. */
static void deal(dealer *d)
{
    const int32_t *lengths = d->lengths.data, *words = d->words.data;
    const int32_t count = (int32_t)sb_list_words(&d->lengths), group = (int32_t)d->group;
    int32_t longest = 0, deepest = 0;
    for (int32_t run = 0; run < count; run++)
        longest = MAX(longest, lengths[run]);
    int32_t *order = workspace(d, 2 * count + group + longest + 1);
    if (!order)
        return;
    int32_t *places = order + count, *loads = places + count, *ranks = loads + group;
    for (int32_t run = 0; run < count; run++)
        ranks[longest - lengths[run] + 1]++;
    for (int32_t k = 0; k < longest; k++)
        ranks[k + 1] += ranks[k];
    for (int32_t run = 0; run < count; run++)
        order[ranks[longest - lengths[run]]++] = run;

    for (int32_t level = 0, dealt = 0; dealt < count; level++) {
        for (int32_t item = 0; item < group && dealt < count; item++) {
            if (loads[item] != level)
                continue;
            places[order[dealt]] = level * group + item;
            loads[item] += lengths[order[dealt++]];
            deepest = MAX(deepest, loads[item]);
        }
    }
    int32_t *list = sb_list_extend(d->job, &d->lists, (size_t)deepest, (size_t)group * 4);
    for (int32_t run = 0; list && run < count; run++)
        for (int32_t k = 0; k < lengths[run]; k++)
            list[places[run] + k * group] = *words++;
    d->words.bytes = d->lengths.bytes = 0;
}

static uint64_t count_groups(const sb_buffer *headers)
{
    return headers->bytes / (3 * sizeof(int32_t)) - 1;
}

/* ---- global-nz ---- */

static void global_source(sb_job *job)
{
    const sb_assembly *a = job->state;
    by_nonzero *s = a->own;
    s->group = MIN(CHUNK_GROUP, job->traits->largest_group);
    s->cell_group = MIN(CELL_GROUP, job->traits->largest_group);
    s->slot_size = sb_record_size(&a->fem);
    s->capacity = shared_reals(job, 24 << 10);
    if (s->cell_group < BLOCK)
        sb_job_fail(job, SB_ERR_UNSUPPORTED, "global-nz needs groups of %d at least", BLOCK);
    if (((int64_t)a->fem.cell_count + BLOCK) * s->slot_size >= INT32_MAX)
        sb_job_fail(job, SB_ERR_UNSUPPORTED, "the records of global-nz outgrow 32-bit indices");
    sb_job_define(job, "GROUP", s->group);
    sb_job_define(job, "CELL_GROUP", s->cell_group);
    sb_job_define(job, "CHUNK", s->capacity);
    sb_job_define(job, "BLOCK", BLOCK);
    sb_job_define(job, "PART_VERTICES", PART_VERTICES);
    sb_job_define(job, "PART_NODES", a->fem.cell_nodes > 4 ? PART_NODES : PART_VERTICES);
    sb_job_include(job, "fem/by-nonzero.h");
}

/* Appends the nodes `from` to `to` of some cells, but for those that the part lists already.
 * places[node] is 1 past the node's last place in the list. */
static void list_nodes(sb_job *job, int32_t first, int32_t end, int32_t from, int32_t to,
                       int64_t part_start, int32_t *places, sb_list *members)
{
    const sb_fem *fem = &((const sb_assembly *)job->state)->fem;
    for (int32_t cell = first; cell < end; cell++) {
        for (const int32_t *node = sb_fem_cell(fem, cell) + from;
             node < sb_fem_cell(fem, cell) + to; node++) {
            if (places[*node] > part_start)
                continue;
            SB_LIST_ADD(job, members, *node);
            places[*node] = (int32_t)sb_list_words(members);
        }
    }
}

static void unlist_nodes(int64_t part_start, int32_t *places, sb_list *members)
{
    for (int64_t k = part_start; k < sb_list_words(members); k++)
        places[((const int32_t *)members->data)[k]] = 0;
    members->bytes = (size_t)part_start * sizeof(int32_t);
}

/* Parts are runs of whole blocks, as long as their nodes fit. A single block always does. */
static void partition_cells(sb_job *job)
{
    const sb_assembly *a = job->state;
    const sb_fem *fem = &a->fem;
    by_nonzero *s = a->own;
    const int32_t n = fem->cell_nodes, corners = fem->dimension + 1;
    g_auto(sb_list) parts = {0};
    g_auto(sb_list) members = {0};
    g_auto(sb_list) local = {0};
    g_autofree int32_t *places = sb_assembly_alloc(job, (size_t)fem->node_count, sizeof *places);
    uint16_t *nodes = sb_list_extend(job, &local, (size_t)fem->cell_count + BLOCK, (size_t)n * 2);
    int32_t size = (int32_t)s->cell_group / BLOCK * BLOCK;
    for (int32_t first = 0; places && nodes && first < fem->cell_count && sb_job_ok(job);) {
        const int32_t end = MIN(first + size, fem->cell_count);
        const int64_t start = sb_list_words(&members);
        list_nodes(job, first, end, 0, corners, start, places, &members);
        const int64_t vertices = sb_list_words(&members) - start;
        list_nodes(job, first, end, corners, n, start, places, &members);
        if (vertices > PART_VERTICES || sb_list_words(&members) - start > PART_NODES) {
            unlist_nodes(start, places, &members);
            size -= BLOCK;
            continue;
        }
        SB_LIST_ADD(job, &parts, first, start, vertices);
        for (; first < end; first++)
            for (int32_t j = 0; j < n; j++)
                nodes[((int64_t)first / BLOCK * n + j) * BLOCK + first % BLOCK] =
                    (uint16_t)(places[sb_fem_cell(fem, first)[j]] - 1 - start);
        size = MIN(size + BLOCK, (int32_t)s->cell_group / BLOCK * BLOCK);
    }
    SB_LIST_ADD(job, &parts, fem->cell_count, sb_list_words(&members), 0);
    s->parts = sb_list_upload(job, &parts);
    s->members = sb_list_upload(job, &members);
    s->local_nodes = sb_list_upload(job, &local);
}

static void global_prepare(sb_job *job)
{
    sb_assembly *a = job->state;
    by_nonzero *s = a->own;
    const int32_t *starts = a->fem.row_starts, rows = a->fem.node_count;
    partition_cells(job);
    g_auto(dealer) d = new_dealer(job, BLOCK);
    g_auto(sb_list) chunks = {0};
    for (int32_t first = 0, end = 0; first < rows && sb_job_ok(job); first = end) {
        while (end < rows && starts[end + 1] - starts[first] + end + 1 - first <= s->capacity)
            end++;
        if (end == first)
            sb_job_fail(job, SB_ERR_UNSUPPORTED,
                        "a row of %d entries does not fit in shared memory",
                        starts[first + 1] - starts[first]);
        SB_LIST_ADD(job, &chunks, first, starts[first], depth(&d));
        for (int32_t row = first; row < end; row++)
            add_row(&d, row, starts[row] - starts[first],
                    starts[end] - starts[first] + row - first);
        deal(&d);
    }
    SB_LIST_ADD(job, &chunks, rows, starts[rows], depth(&d));
    s->chunks = sb_list_upload(job, &chunks);
    s->lists = sb_list_upload(job, &d.lists);
    const size_t bytes = ((size_t)a->fem.cell_count + BLOCK) * (size_t)s->slot_size * a->real_bytes;
    s->records = sb_job_scratch(job, bytes);
    a->setup_bytes += (double)bytes;
}

static void global_run(sb_job *job)
{
    const sb_assembly *a = job->state;
    const by_nonzero *s = a->own;
    SB_LAUNCH(job, "write_records", count_groups(s->parts) * s->cell_group, s->cell_group,
              SB_FIELDS(a), sb_arg_buffer(s->parts), sb_arg_buffer(s->members),
              sb_arg_buffer(s->local_nodes), sb_arg_buffer(s->records));
    SB_LAUNCH(job, "reduce_records", count_groups(s->chunks) * s->group, s->group, SB_FIELDS(a),
              sb_arg_buffer(s->chunks), sb_arg_buffer(s->lists), sb_arg_buffer(s->records));
}

const sb_strategy sb_global_nz = {sizeof(by_nonzero), global_source, global_prepare, global_run};

/* ---- shared-nz ---- */

static void shared_source(sb_job *job)
{
    const sb_assembly *a = job->state;
    const sb_fem *fem = &a->fem;
    by_nonzero *s = a->own;
    s->group = MIN(PART_GROUP, job->traits->largest_group);
    /* Odd, so that neighbouring work items use different banks. */
    s->slot_size =
        MAX(sb_record_size(fem), fem->cell_nodes + (fem->dimension + 1) * fem->space) | 1;
    s->capacity = shared_reals(job, 48 << 10) / s->slot_size;
    sb_job_define(job, "GROUP", s->group);
    sb_job_define(job, "SLOT_SIZE", s->slot_size);
    sb_job_define(job, "PART_CELLS", s->capacity);
    sb_job_include(job, "fem/by-nonzero.h");
}

/* The part that is growing. A mark holds the number of the last part that set it, from 1 on. */
typedef struct grower {
    dealer *d;
    int32_t part, capacity, size, queued;
    int32_t *cells, *queue;
    int32_t *cell_marks, *queue_marks, *node_marks, *owners;
} grower;

/* Takes the vertex and its cells if they fit, and then queues its neighbours. */
static bool take_vertex(grower *g, int32_t vertex)
{
    const sb_fem *fem = g->d->fem;
    const sb_uses *u = &g->d->u;
    int32_t wanted = 0;
    for (int32_t k = u->starts[vertex]; k < u->starts[vertex + 1]; k++)
        wanted += g->cell_marks[u->uses[k] / fem->cell_nodes] != g->part;
    if (g->size + wanted > g->capacity)
        return false;
    g->owners[vertex] = g->part;
    for (int32_t k = u->starts[vertex]; k < u->starts[vertex + 1]; k++) {
        const int32_t cell = u->uses[k] / fem->cell_nodes, *corners = sb_fem_cell(fem, cell);
        if (g->cell_marks[cell] == g->part)
            continue;
        g->cell_marks[cell] = g->part;
        g->d->places[cell] = g->size;
        g->cells[g->size++] = cell;
        for (int c = 0; c <= fem->dimension; c++) {
            if (!g->owners[corners[c]] && g->queue_marks[corners[c]] != g->part)
                g->queue[g->queued++] = corners[c];
            g->queue_marks[corners[c]] = g->part;
        }
    }
    return true;
}

/* Grows breadth first from the lowest free vertices. Returns the lowest that is left. */
static int32_t grow_part(grower *g, int32_t seed)
{
    g->part++;
    g->size = g->queued = 0;
    for (int32_t head = 0; seed < g->d->fem->vertex_count; seed++) {
        if (!g->owners[seed] && !take_vertex(g, seed))
            break;
        for (; head < g->queued; head++)
            (void)take_vertex(g, g->queue[head]);
    }
    return seed;
}

static void add_scatter_run(const grower *g, int32_t node)
{
    dealer *d = g->d;
    const int32_t n = d->fem->cell_nodes;
    const int64_t start = sb_list_words(&d->words);
    SB_LIST_ADD(d->job, &d->words, -node - 1);
    for (const int32_t *use = d->u.uses + d->u.starts[node];
         use < d->u.uses + d->u.starts[node + 1]; use++)
        if (g->cell_marks[*use / n] == g->part)
            SB_LIST_ADD(d->job, &d->words, d->places[*use / n] * n + *use % n + 1);
    SB_LIST_ADD(d->job, &d->lengths, sb_list_words(&d->words) - start);
}

/* A node belongs to the part of the lowest vertex of its edge or cell. */
static bool owns(const grower *g, const int32_t *nodes, int32_t i)
{
    const int32_t *weights = g->d->fem->lattice + i * (g->d->fem->dimension + 1);
    int c = 0;
    while (weights[c] == 0)
        c++;
    return g->owners[nodes[c]] == g->part;
}

/* Deals the scatter list, or the reduction list. */
static void deal_part(const grower *g, bool scatter)
{
    const sb_fem *fem = g->d->fem;
    const int32_t mark = scatter ? g->part : -g->part;
    for (int32_t k = 0; k < g->size; k++) {
        const int32_t *nodes = sb_fem_cell(fem, g->cells[k]);
        for (int32_t i = 0; i < fem->cell_nodes; i++) {
            if (g->node_marks[nodes[i]] == mark)
                continue;
            g->node_marks[nodes[i]] = mark;
            if (scatter)
                add_scatter_run(g, nodes[i]);
            else if (owns(g, nodes, i))
                add_row(g->d, nodes[i], fem->row_starts[nodes[i]], fem->nonzero_count + nodes[i]);
        }
    }
    deal(g->d);
}

static void shared_prepare(sb_job *job)
{
    const sb_assembly *a = job->state;
    const sb_fem *fem = &a->fem;
    by_nonzero *s = a->own;
    g_auto(dealer) d = new_dealer(job, 1);
    g_autofree int32_t *by_cell = sb_assembly_alloc(job, (size_t)fem->cell_count, 2 * 4);
    g_autofree int32_t *by_vertex = sb_assembly_alloc(job, (size_t)fem->vertex_count, 2 * 4);
    g_autofree int32_t *by_node = sb_assembly_alloc(job, (size_t)fem->node_count, 4);
    g_autofree int32_t *by_place = sb_assembly_alloc(job, (size_t)s->capacity, 5 * 4);
    if (!by_cell || !by_vertex || !by_node || !by_place)
        return;
    d.places = by_cell + fem->cell_count;
    grower g = {.d = &d,
                .capacity = s->capacity,
                .cells = by_place,
                .queue = by_place + s->capacity,
                .cell_marks = by_cell,
                .queue_marks = by_vertex,
                .owners = by_vertex + fem->vertex_count,
                .node_marks = by_node};
    g_auto(sb_list) parts = {0};
    g_auto(sb_list) members = {0};
    for (int32_t seed = 0; seed < fem->vertex_count && sb_job_ok(job);) {
        seed = grow_part(&g, seed);
        if (g.size == 0)
            sb_job_fail(job, SB_ERR_UNSUPPORTED,
                        "%d cells meet at a vertex, and shared memory holds %d of their records",
                        d.u.starts[seed + 1] - d.u.starts[seed], s->capacity);
        SB_LIST_ADD(job, &parts, sb_list_words(&members), depth(&d));
        deal_part(&g, true);
        SB_LIST_ADD(job, &parts, depth(&d));
        deal_part(&g, false);
        for (int32_t k = 0; k < g.size; k++)
            SB_LIST_ADD(job, &members, g.cells[k]);
    }
    SB_LIST_ADD(job, &parts, sb_list_words(&members), depth(&d), 0);
    sb_job_metric(job, "redundancy", (double)sb_list_words(&members) / fem->cell_count);
    s->parts = sb_list_upload(job, &parts);
    s->members = sb_list_upload(job, &members);
    s->lists = sb_list_upload(job, &d.lists);
}

static void shared_run(sb_job *job)
{
    const sb_assembly *a = job->state;
    const by_nonzero *s = a->own;
    SB_LAUNCH(job, "assemble_parts", count_groups(s->parts) * s->group, s->group, SB_FIELDS(a),
              sb_arg_buffer(s->parts), sb_arg_buffer(s->members), sb_arg_buffer(s->lists),
              sb_arg_i32(a->fem.vertex_count), sb_arg_i32(a->fem.nonzero_count));
}

const sb_strategy sb_shared_nz = {sizeof(by_nonzero), shared_source, shared_prepare, shared_run};
