/* One thread's tables for kernels/sweep.h. It plays the sweep through, block by block, and keeps
 * track of where each output's value is. A vector of the workspace is used again as soon as its
 * last value has been read. */
#include "solvers/fem/sweep.h"

enum { ZERO_VECTORS = 2, NO_OUTPUT = -1 };

/* Sums are sorted so that a vector's lanes are alike, and die together. */
enum { MOST_TERMS = 64, KINDS = 4, KEYS = KINDS * 2 * MOST_TERMS };

/* What a block gives to an entry of K and its mirror image, or to a node's twins. */
typedef struct sum {
    int32_t outputs[2];
    int32_t carry;    /* The place of what earlier blocks gave, or 0. */
    int32_t terms;    /* How many of the block's cells give to it, */
    int32_t record;   /* and the place of the first. */
    int64_t next;     /* Where `near` gets its next term; -1 if it is written from its record. */
    bool twins, late; /* A late one outlives the block. */
} sum;

typedef struct term {
    int32_t sum, place;
} term;

typedef struct slot {
    int32_t readers; /* The outputs whose values it holds. */
    int32_t next_free;
    bool twins, second; /* Twins fill two vectors, and the first slot stands for both. */
} slot;

typedef struct planner {
    sb_sweep_plan *plan;
    const sb_sweep_share *share;
    int32_t ready[SB_NODE_CLASSES]; /* The first row that is not complete. */
    /* For K and for F: what has been written before this block, and after it. */
    int32_t written[2][SB_NODE_CLASSES], goals[2][SB_NODE_CLASSES];
    sum *sums;
    term *terms;
    int32_t *order;
    int32_t sum_count, term_count;
    sb_list slots; /* One for each vector of the workspace. */
    int32_t first_slot, free_slots[2];
} planner;

/* ---- The workspace ---- */

static int32_t slot_count(const planner *p)
{
    return (int32_t)(p->slots.bytes / sizeof(slot));
}

/* Returns the place of a free vector, or of two in a row. */
static int32_t take_slot(planner *p, bool twins)
{
    int32_t number = p->free_slots[twins];
    if (number == 0) {
        number = slot_count(p);
        if (!sb_list_extend(p->plan->job, &p->slots, twins ? 2 : 1, sizeof(slot)))
            return 0;
    }
    slot *s = (slot *)p->slots.data + number;
    p->free_slots[twins] = s->next_free;
    *s = (slot){.twins = twins};
    if (twins)
        s[1].second = true;
    return number * p->plan->lanes;
}

static void add_readers(planner *p, int32_t place, int32_t count)
{
    int32_t number = place / p->plan->lanes;
    if (number < p->first_slot)
        return;
    number -= ((slot *)p->slots.data)[number].second;
    slot *s = (slot *)p->slots.data + number;
    s->readers += count;
    if (s->readers == 0) {
        s->next_free = p->free_slots[s->twins];
        p->free_slots[s->twins] = number;
    }
}

static int32_t output_count(const sum *s)
{
    return s->outputs[1] == NO_OUTPUT ? 1 : 2;
}

/* A load is given its twin's place. */
static void settle(planner *p, const sum *s, int32_t place)
{
    for (int32_t k = 0; k < output_count(s); k++)
        p->plan->places[s->outputs[k]] = place;
    add_readers(p, place, output_count(s));
}

/* ---- Finding a block's sums ---- */

static bool owns(const planner *p, const int32_t *nodes, int32_t i)
{
    const int32_t kind = p->plan->class_of[i];
    return nodes[i] >= p->share->begins[kind] && nodes[i] < p->share->ends[kind];
}

/* Whole vectors are written, until the thread's last row is complete. */
static void set_goals(planner *p, int32_t end_cell)
{
    const sb_sweep_plan *plan = p->plan;
    for (int kind = 0; kind < plan->classes; kind++) {
        int32_t *row = &p->ready[kind];
        while (*row < p->share->ends[kind] && plan->last_cells[*row] < end_cell)
            ++*row;
        const int32_t unit = *row == p->share->ends[kind] ? 1 : plan->lanes;
        p->goals[0][kind] = MAX(plan->fem->row_starts[*row] / unit * unit, p->written[0][kind]);
        p->goals[1][kind] = MAX(*row / unit * unit, p->written[1][kind]);
    }
}

/* While its block is planned, a sum's first output has the place -1 - its number. */
static void add_term(planner *p, const sum *wanted, int32_t place)
{
    int32_t *known = &p->plan->places[wanted->outputs[0]];
    if (*known >= 0) {
        sum *s = &p->sums[p->sum_count++];
        *s = *wanted;
        s->carry = *known;
        s->record = place;
        *known = -p->sum_count;
    }
    p->sums[-1 - *known].terms++;
    p->terms[p->term_count++] = (term){-1 - *known, place};
}

static void add_cell(planner *p, int32_t cell, int32_t place, int32_t lane)
{
    const sb_sweep_plan *plan = p->plan;
    const int32_t n = plan->fem->cell_nodes, *nodes = sb_fem_cell(plan->fem, cell);
    int32_t entries[SB_FEM_MOST_NODES][SB_FEM_MOST_NODES];
    bool owned[SB_FEM_MOST_NODES];
    for (int32_t i = 0; i < n; i++) {
        owned[i] = owns(p, nodes, i);
        if (owned[i])
            sb_fem_slots(plan->fem, cell, i, entries[i]);
    }
    for (int32_t i = 0; i < n; i++) {
        const int32_t kind = plan->class_of[i];
        if (owned[i])
            add_term(
                p,
                &(sum){.outputs = {entries[i][i], plan->fem->nonzero_count + nodes[i]},
                       .twins = true,
                       .late = entries[i][i] >= p->goals[0][kind] || nodes[i] >= p->goals[1][kind]},
                place + 2 * lane);
        place += 2 * plan->lanes;
        for (int32_t j = i + 1; j < n; j++, place += plan->lanes) {
            sum s = {.outputs = {NO_OUTPUT, NO_OUTPUT}};
            if (owned[i]) {
                s.outputs[0] = entries[i][j];
                s.late = entries[i][j] >= p->goals[0][kind];
            }
            if (owned[j]) {
                s.outputs[owned[i]] = entries[j][i];
                s.late = s.late || entries[j][i] >= p->goals[0][plan->class_of[j]];
            }
            if (owned[i] || owned[j])
                add_term(p, &s, place + lane);
        }
    }
}

/* ---- Writing its steps ---- */

static int32_t kind_of(const sum *s)
{
    return 2 * s->twins + s->late;
}

/* Within a kind the terms rise, and then fall among the sums with a carry. */
static int32_t key_of(const sum *s)
{
    const int32_t terms = MIN(s->terms, MOST_TERMS - 1);
    return kind_of(s) * 2 * MOST_TERMS + (s->carry ? 2 * MOST_TERMS - 1 - terms : terms);
}

/* Lists the sums that have something to add or to keep, and returns their count. */
static int32_t sort_sums(planner *p)
{
    int32_t starts[KEYS + 1] = {0};
    for (sum *s = p->sums; s < p->sums + p->sum_count; s++) {
        s->next = s->terms == 1 && !s->carry && !s->late ? -1 : 0;
        if (s->next < 0)
            settle(p, s, s->record);
        else
            starts[key_of(s) + 1]++;
    }
    for (int32_t key = 0; key < KEYS; key++)
        starts[key + 1] += starts[key];
    for (int32_t k = 0; k < p->sum_count; k++)
        if (p->sums[k].next == 0)
            p->order[starts[key_of(&p->sums[k])]++] = k;
    return starts[KEYS];
}

/* `runs` and `run` are positions in the steps: of the count of runs, and of the last one. */
static void add_vector(planner *p, const int32_t *members, int32_t count, int64_t runs,
                       int64_t *run)
{
    sb_sweep_plan *plan = p->plan;
    int32_t shape[3] = {p->sums[members[0]].twins, 0, 0};
    for (int32_t lane = 0; lane < count; lane++) {
        shape[1] |= p->sums[members[lane]].carry != 0;
        shape[2] = MAX(shape[2], p->sums[members[lane]].terms);
    }
    const int64_t near = (int64_t)plan->near.bytes / 2;
    sb_list_extend(plan->job, &plan->near, (size_t)shape[2] * (size_t)plan->lanes,
                   sizeof(uint16_t));
    int32_t *carries =
        sb_list_extend(plan->job, &plan->far, shape[1] ? (size_t)plan->lanes : 0, sizeof *carries);
    for (int32_t lane = 0; carries && shape[1] && lane < count; lane++) {
        carries[lane] = p->sums[members[lane]].carry;
        add_readers(p, carries[lane], -output_count(&p->sums[members[lane]]));
    }
    const int32_t place = take_slot(p, shape[0]);
    for (int32_t lane = 0; lane < count; lane++) {
        p->sums[members[lane]].next = near + lane;
        settle(p, &p->sums[members[lane]], place + (shape[0] ? 2 * lane : lane));
    }

    const bool opens =
        *run < 0 || memcmp((int32_t *)plan->steps.data + *run, shape, sizeof shape) != 0;
    if (opens) {
        *run = sb_list_words(&plan->steps);
        SB_LIST_ADD(plan->job, &plan->steps, shape[0], shape[1], shape[2], 0);
    }
    SB_LIST_ADD(plan->job, &plan->steps, place);
    if (!sb_job_ok(plan->job))
        return;
    ((int32_t *)plan->steps.data)[runs] += opens;
    ((int32_t *)plan->steps.data)[*run + 3]++;
}

static void add_sums(planner *p)
{
    sb_sweep_plan *plan = p->plan;
    const int32_t count = sort_sums(p);
    const int64_t runs = sb_list_words(&plan->steps);
    int64_t run = -1;
    SB_LIST_ADD(plan->job, &plan->steps, 0);
    for (int32_t first = 0, end = 0; first < count && sb_job_ok(plan->job); first = end) {
        while (end < MIN(count, first + plan->lanes) &&
               kind_of(&p->sums[p->order[end]]) == kind_of(&p->sums[p->order[first]]))
            end++;
        add_vector(p, p->order + first, end - first, runs, &run);
    }
    for (const term *t = p->terms; sb_job_ok(plan->job) && t < p->terms + p->term_count; t++) {
        sum *s = &p->sums[t->sum];
        if (s->next < 0)
            continue;
        ((uint16_t *)plan->near.data)[s->next] = (uint16_t)t->place;
        s->next += plan->lanes;
    }
}

static void add_range(planner *p, bool loads, int kind)
{
    sb_sweep_plan *plan = p->plan;
    const int32_t from = p->written[loads][kind], to = p->goals[loads][kind], lanes = plan->lanes;
    const int32_t *places = plan->places + (loads ? plan->fem->nonzero_count : 0);
    p->written[loads][kind] = to;
    SB_LIST_ADD(plan->job, &plan->steps, from < to ? from : 0, from < to ? to : 0);
    if (from == to)
        return;
    const int32_t start = from / lanes * lanes, count = (to - start + lanes - 1) / lanes * lanes;
    int32_t *table = sb_list_extend(plan->job, &plan->far, (size_t)count, sizeof *table);
    for (int32_t at = from; table && at < to; at++) {
        table[at - start] = places[at] + loads;
        add_readers(p, places[at], -1);
    }
}

static void add_block(planner *p, int32_t block)
{
    const sb_sweep_plan *plan = p->plan;
    const int32_t first = block * plan->block_cells, lanes = plan->lanes;
    const int32_t count = MIN(plan->block_cells, plan->fem->cell_count - first);
    set_goals(p, first + count);
    p->sum_count = p->term_count = 0;
    for (int32_t k = 0; k < count; k++)
        add_cell(p, first + k, (ZERO_VECTORS + k / lanes * sb_record_size(plan->fem)) * lanes,
                 k % lanes);
    add_sums(p);
    for (int range = 0; range < 2 * plan->classes; range++)
        add_range(p, range >= plan->classes, range % plan->classes);
}

int64_t sb_sweep_plan_share(sb_sweep_plan *plan, const sb_sweep_share *share)
{
    const int32_t most = plan->block_cells * sb_record_size(plan->fem);
    g_autofree sum *sums = g_new(sum, most);
    g_autofree term *terms = g_new(term, most);
    g_autofree int32_t *order = g_new(int32_t, most);
    planner p = {.plan = plan,
                 .share = share,
                 .sums = sums,
                 .terms = terms,
                 .order = order,
                 .first_slot = ZERO_VECTORS + most / plan->lanes};
    for (int kind = 0; kind < plan->classes; kind++) {
        p.ready[kind] = p.written[1][kind] = share->begins[kind];
        p.written[0][kind] = plan->fem->row_starts[share->begins[kind]];
    }
    sb_list_extend(plan->job, &p.slots, (size_t)p.first_slot, sizeof(slot));
    for (int32_t block = share->first_block; block < share->end_block && sb_job_ok(plan->job);
         block++)
        add_block(&p, block);
    const int64_t values = (int64_t)slot_count(&p) * plan->lanes;
    sb_list_clear(&p.slots);
    return values;
}
