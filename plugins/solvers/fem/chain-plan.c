/* One thread's tables for kernels/chains.h. It plays the walks through, block by block. */
#include "solvers/fem/chains.h"

/* The places of one walk's terms, which are free once the rows before `last_use` are written. */
typedef struct term_room {
    int32_t place, last_use;
} term_room;

typedef struct planner {
    sb_chain_plan *plan;
    sb_chain_share *share;
    int32_t row, end_row; /* Of the block. */
    sb_list chains, merges;
    /* By the length of the walk: the rooms in the order of their use, and the first still held. */
    sb_list rooms[SB_LONGEST_CHAIN + 1];
    size_t oldest_rooms[SB_LONGEST_CHAIN + 1];
} planner;

/* A vector of chains, at one step of their walk. */
typedef struct walk {
    const sb_chain *chains;
    int32_t count, step, next_term;
} walk;

/* ---- The workspace ---- */

/* The first row that is not wholly written when a block starts, or an earlier one. The last
 * vector of K that a block completes only in part waits for the next block. */
static int32_t oldest_row(const planner *p, int32_t row)
{
    return MAX(row - p->plan->lanes, p->share->start);
}

static int32_t block_end(const planner *p, int32_t row)
{
    return MIN(row + p->plan->block_rows, p->share->end);
}

static void size_rings(planner *p)
{
    const sb_chain_plan *plan = p->plan;
    sb_chain_share *s = p->share;
    const int32_t lanes = plan->lanes;
    for (int32_t row = s->start; row < s->end; row += plan->block_rows) {
        const int32_t oldest = oldest_row(p, row), end = plan->reach[block_end(p, row)];
        const int32_t edges =
            sb_round_up(plan->first_edges[end], lanes) - plan->first_edges[oldest] / lanes * lanes;
        s->vertex_ring = MAX(s->vertex_ring, sb_round_up(end, lanes) - oldest);
        s->edge_room = plan->homes ? 0 : MAX(s->edge_room, edges);
    }
}

static int32_t take_term_room(planner *p, int32_t steps)
{
    sb_list *rooms = p->rooms + steps;
    const term_room *oldest = p->oldest_rooms[steps] * sizeof *oldest < rooms->bytes
                                  ? (term_room *)rooms->data + p->oldest_rooms[steps]
                                  : NULL;
    int32_t place = 2 * p->share->vertex_ring + p->share->edge_room;
    if (oldest && oldest->last_use <= oldest_row(p, p->row)) {
        place = oldest->place;
        p->oldest_rooms[steps]++;
    } else {
        p->share->edge_room += (2 * steps + 1) * p->plan->lanes;
    }
    SB_LIST_ADD(p->plan->job, rooms, place, p->plan->reach[p->end_row]);
    return place;
}

static int32_t place_of_edge(const planner *p, int32_t edge)
{
    return p->plan->homes ? p->plan->homes[edge]
                          : 2 * p->share->vertex_ring + edge % p->share->edge_room;
}

/* ---- Walks ---- */

static int32_t *add_row(planner *p)
{
    return sb_list_extend(p->plan->job, &p->plan->table, (size_t)p->plan->lanes, sizeof(int32_t));
}

/* Lanes past the last chain repeat it. */
static const sb_chain *chain_of(const walk *w, int32_t lane)
{
    return w->chains + MIN(lane, w->count - 1);
}

/* Past its end, a chain goes to and fro over its last cell. */
static int32_t vertex_of(const planner *p, const walk *w, int32_t lane, int32_t corner)
{
    const sb_chain *chain = chain_of(w, lane);
    const int32_t hinge = p->plan->fem->dimension - 1, k = w->step + corner - hinge;
    if (corner < hinge)
        return chain->hinge[corner];
    return chain->rim[k <= chain->length ? k : chain->length - (k - chain->length) % 2];
}

static void add_vertices(planner *p, const walk *w, int32_t corner)
{
    int32_t *row = add_row(p);
    for (int32_t lane = 0; row && lane < p->plan->lanes; lane++)
        row[lane] = 4 * (vertex_of(p, w, lane, corner) % p->share->vertex_ring);
}

static void add_busy_lanes(planner *p, const walk *w, int32_t step)
{
    int32_t busy = 0;
    while (busy < w->count && w->chains[busy].length > step)
        busy++;
    SB_LIST_ADD(p->plan->job, &p->plan->table, busy);
}

static void add_cells(planner *p, const walk *w)
{
    int32_t *row = add_row(p);
    for (int32_t lane = 0; row && lane < p->plan->lanes; lane++) {
        const sb_chain *chain = chain_of(w, lane);
        row[lane] = chain->cells[MIN(w->step, chain->length - 1)] - p->plan->first_cells[p->row];
    }
}

static int32_t edge_of(const planner *p, const walk *w, int32_t lane, int32_t a, int32_t b)
{
    const sb_fem *fem = p->plan->fem;
    const int32_t column = vertex_of(p, w, lane, b);
    int32_t entry = fem->row_starts[vertex_of(p, w, lane, a)];
    while (fem->columns[entry] != column)
        entry++;
    return p->plan->edges[entry];
}

/* An edge's first term is its home, and later ones are merged into that. */
static void add_terms(planner *p, walk *w, int32_t corner, int32_t other)
{
    const int32_t last_rim = w->step + (other > corner);
    for (int32_t lane = 0; lane < w->count && last_rim <= w->chains[lane].length; lane++) {
        int32_t *home = p->plan->homes + edge_of(p, w, lane, corner, other);
        if (*home)
            SB_LIST_ADD(p->plan->job, &p->merges, *home, w->next_term + lane);
        else
            *home = w->next_term + lane;
    }
    w->next_term += p->plan->lanes;
}

/* From a corner to the others below `end`. */
static void add_edges(planner *p, walk *w, int32_t corner, int32_t end)
{
    for (int32_t other = 0; other < end; other++) {
        if (other == corner)
            continue;
        if (p->plan->homes) {
            add_terms(p, w, corner, other);
            continue;
        }
        int32_t *row = add_row(p);
        for (int32_t lane = 0; row && lane < p->plan->lanes; lane++)
            row[lane] = place_of_edge(p, edge_of(p, w, lane, corner, other));
    }
}

static void add_walk(planner *p, const sb_chain *chains, int32_t count)
{
    sb_chain_plan *plan = p->plan;
    const int32_t corners = plan->fem->cell_nodes, old = corners - 2, steps = chains->length;
    walk w = {.chains = chains, .count = count};
    if (plan->homes) {
        w.next_term = take_term_room(p, steps);
        SB_LIST_ADD(plan->job, &plan->table, w.next_term);
    }
    for (int32_t corner = 0; corner < corners; corner++)
        add_vertices(p, &w, corner);
    add_busy_lanes(p, &w, 0);
    for (; w.step < steps; w.step++) {
        add_cells(p, &w);
        add_busy_lanes(p, &w, w.step + 1);
        if (w.step + 1 < steps)
            add_vertices(p, &w, corners); /* The new corner of the next step. */
        add_edges(p, &w, old, corners);
    }
    for (int32_t corner = old; corner > 0; corner--)
        add_edges(p, &w, corner, corner);
}

/* ---- Blocks ---- */

/* Returns the number of pairs of rows. Lanes past the last merge add its spent term to itself. */
static int32_t add_merges(planner *p)
{
    const int32_t lanes = p->plan->lanes, count = (int32_t)sb_list_words(&p->merges) / 2;
    const int32_t *pairs = p->merges.data;
    for (int32_t first = 0; first < count; first += lanes) {
        for (int32_t side = 0; side < 2; side++) {
            int32_t *row = add_row(p);
            for (int32_t lane = 0; row && lane < lanes; lane++)
                row[lane] = pairs[MIN(2 * (first + lane) + side, 2 * count - 1)];
        }
    }
    p->merges.bytes = 0;
    return sb_round_up(count, lanes) / lanes;
}

/* The entries of K that are written once the rows before this one are complete. */
static int32_t written_by(const planner *p, int32_t row)
{
    const int32_t *starts = p->plan->fem->row_starts, lanes = p->plan->lanes;
    return row == p->share->end ? starts[row]
                                : MAX(starts[row] / lanes * lanes, starts[p->share->begin]);
}

static void add_entries(planner *p, int32_t from, int32_t to)
{
    sb_chain_plan *plan = p->plan;
    const int32_t first = from / plan->lanes * plan->lanes;
    int32_t *table = sb_list_extend(plan->job, &plan->table,
                                    (size_t)sb_round_up(to - first, plan->lanes), sizeof *table);
    for (int32_t entry = to - 1, row = p->end_row; table && entry >= from; entry--) {
        while (plan->fem->row_starts[row] > entry)
            row--;
        table[entry - first] = plan->fem->columns[entry] == row
                                   ? 2 * (row % p->share->vertex_ring)
                                   : place_of_edge(p, plan->edges[entry]);
    }
}

static void add_block(planner *p)
{
    sb_chain_plan *plan = p->plan;
    const int32_t lanes = plan->lanes, *cells = plan->first_cells, *edges = plan->first_edges;
    sb_chains_cover(plan, cells[p->row], cells[p->end_row], &p->chains);
    const int32_t count = (int32_t)(p->chains.bytes / sizeof(sb_chain));
    for (int32_t first = 0; first < count && sb_job_ok(plan->job); first += lanes)
        add_walk(p, (sb_chain *)p->chains.data + first, MIN(lanes, count - first));
    const int32_t merges = add_merges(p);
    add_entries(p, written_by(p, p->row), written_by(p, p->end_row));
    plan->cell_count += cells[p->end_row] - cells[p->row];
    plan->chain_count += count;

    const bool opens = p->row == p->share->start;
    const int32_t before = plan->reach[p->row], after = plan->reach[p->end_row];
    SB_LIST_ADD(plan->job, &plan->blocks, sb_round_up(count, lanes) / lanes, merges, cells[p->row],
                cells[p->end_row]);
    SB_LIST_ADD(plan->job, &plan->blocks, opens ? p->row : sb_round_up(before, lanes),
                sb_round_up(after, lanes));
    SB_LIST_ADD(plan->job, &plan->blocks,
                opens ? edges[p->row] / lanes * lanes : sb_round_up(edges[before], lanes),
                sb_round_up(edges[after], lanes));
    SB_LIST_ADD(plan->job, &plan->blocks, written_by(p, p->row), written_by(p, p->end_row),
                MAX(p->row, p->share->begin), p->end_row);
}

void sb_chains_plan_share(sb_chain_plan *plan, sb_chain_share *share)
{
    planner p = {.plan = plan, .share = share};
    size_rings(&p);
    const int32_t *edges = plan->first_edges;
    for (int32_t k = edges[share->start]; plan->homes && k < edges[plan->reach[share->end]]; k++)
        plan->homes[k] = 0;
    for (p.row = share->start; p.row < share->end && sb_job_ok(plan->job); p.row = p.end_row) {
        p.end_row = block_end(&p, p.row);
        add_block(&p);
    }
    sb_list_clear(&p.chains);
    sb_list_clear(&p.merges);
    for (size_t k = 0; k < SB_COUNT(p.rooms); k++)
        sb_list_clear(p.rooms + k);
}
