/* Runs a launch: its groups one after another, and a group's warps from barrier to barrier.
 *
 * When a warp's lanes part, those at the lowest place in the code go first. layout.py orders the
 * code so that this brings them together again as early as can be. The order of groups, warps and
 * atomics changes between launches, so that `check` sees an answer that depends on it. */
#include "machine.h"

#include <fenv.h>
#include <setjmp.h>

static jmp_buf abandon;

void sim_fault(const sim_warp *warp, unsigned lane, sim_status status, const char *format, ...)
{
    char what[384];
    va_list values;
    va_start(values, format);
    g_vsnprintf(what, sizeof what, format, values);
    va_end(values);
    fesetround(FE_TONEAREST);
    sim.fault = sim_refuse(status, "kernel %s, group %u, thread %u: %s", warp->group->kernel->name,
                           warp->group->index, warp->first_thread + lane, what);
    longjmp(abandon, 1);
}

/* ---- Control ---- */

static void send(sim_warp *warp, uint32_t place, sim_lanes lanes)
{
    if (!lanes)
        return;
    unsigned at = warp->path_count;
    while (at > 0 && warp->paths[at - 1].place < place)
        at--;
    if (at > 0 && warp->paths[at - 1].place == place) {
        warp->paths[at - 1].lanes |= lanes;
        return;
    }
    for (unsigned i = warp->path_count++; i > at; i--)
        warp->paths[i] = warp->paths[i - 1];
    warp->paths[at] = (struct sim_path){place, lanes};
}

static sim_lanes lanes_where(const sim_warp *warp, uint32_t slot)
{
    const uint64_t *condition = sim_slot(warp, slot);
    sim_lanes lanes = 0;
    for (uint64_t lane = warp->from; lane < warp->to; lane++)
        lanes |= (condition[lane] & 1) << lane;
    return lanes & warp->active;
}

static void set_active_lanes(const sim_warp *warp, uint32_t slot, uint64_t value)
{
    SIM_EACH_LANE (lane, warp->active)
        sim_slot(warp, slot)[lane] = value;
}

static void jump(sim_warp *warp, const sim_instruction *in)
{
    send(warp, in->operands[0], warp->active);
}

static void branch(sim_warp *warp, const sim_instruction *in)
{
    const sim_lanes taken = lanes_where(warp, in->operands[0]);
    send(warp, in->operands[1], taken);
    send(warp, in->operands[2], warp->active & ~taken);
}

static uint32_t place_of(const sim_warp *warp, const sim_instruction *in)
{
    return (uint32_t)(in - (const sim_instruction *)warp->group->kernel->module->code->data);
}

/* The operand keeps the place to return to, and the detail is the function's. */
static void call(sim_warp *warp, const sim_instruction *in)
{
    set_active_lanes(warp, in->operands[0], place_of(warp, in) + 1);
    send(warp, (uint32_t)in->detail, warp->active);
}

static void return_to_caller(sim_warp *warp, const sim_instruction *in)
{
    const uint64_t *places = sim_slot(warp, in->operands[0]);
    SIM_EACH_LANE (lane, warp->active)
        send(warp, (uint32_t)places[lane], 1ULL << lane);
}

static void leave(G_GNUC_UNUSED sim_warp *warp, G_GNUC_UNUSED const sim_instruction *in)
{
}

static void trap(sim_warp *warp, G_GNUC_UNUSED const sim_instruction *in)
{
    sim_fault(warp, sim_first_lane(warp->active), SIM_LAUNCH_FAILED, "trap");
}

static void set_rounding(G_GNUC_UNUSED sim_warp *warp, const sim_instruction *in)
{
    static const int modes[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
    fesetround(modes[in->detail]);
}

/* ---- Threads working together ---- */

/* The active lanes wait at this instruction, and try it again whenever others come to it. */
static void wait_for(sim_warp *warp, const sim_instruction *in, sim_lanes absent, const char *fault)
{
    if (warp->stuck)
        sim_fault(warp, sim_first_lane(absent), SIM_LAUNCH_FAILED,
                  "%s: it does not come where thread %u waits", fault,
                  warp->first_thread + sim_first_lane(warp->active));
    const unsigned before = warp->path_count;
    send(warp, place_of(warp, in), warp->active);
    if (warp->path_count > before)
        warp->waiting |= warp->active;
}

static void barrier(sim_warp *warp, const sim_instruction *in)
{
    if (warp->active != warp->present) {
        wait_for(warp, in, warp->present & ~warp->active, "divergent barrier");
        return;
    }
    warp->barrier = in;
    send(warp, place_of(warp, in) + 1, warp->active);
}

static void tally(sim_warp *warp, const sim_instruction *in)
{
    warp->group->tally += (uint32_t)__builtin_popcountll(lanes_where(warp, in->operands[0]));
}

static void read_tally(sim_warp *warp, const sim_instruction *in)
{
    set_active_lanes(warp, in->operands[0], warp->group->last_tally);
}

/* NVIDIA's votes and shuffles name the lanes that take part. */
static void gather_members(sim_warp *warp, const sim_instruction *in)
{
    const uint64_t *masks = sim_slot(warp, in->operands[0]);
    sim_lanes absent = 0;
    SIM_EACH_LANE (lane, warp->active) {
        const uint32_t members = (uint32_t)masks[lane];
        absent |= members & warp->present & ~warp->active;
        if (!(members >> lane & 1))
            sim_fault(warp, lane, SIM_LAUNCH_FAILED,
                      "incomplete vote or shuffle: it is not in its own mask, %#x", members);
    }
    if (absent)
        wait_for(warp, in, absent, "incomplete vote or shuffle");
    else
        send(warp, place_of(warp, in) + 1, warp->active);
}

static void ballot(sim_warp *warp, const sim_instruction *in)
{
    set_active_lanes(warp, in->operands[0], lanes_where(warp, in->operands[1]));
}

/* Each lane takes the value of the lane that it names. An idle lane's is undefined: here, NaN. */
static void permute(sim_warp *warp, const sim_instruction *in)
{
    uint64_t values[SIM_WIDEST_WARP];
    memcpy(values, sim_slot(warp, in->operands[1]), warp->width * sizeof *values);
    const uint64_t *sources = sim_slot(warp, in->operands[2]);
    SIM_EACH_LANE (lane, warp->active) {
        const uint64_t source = sources[lane] & (warp->width - 1);
        sim_slot(warp, in->operands[0])[lane] = values[source] | ~warp->on[source];
    }
}

static void sync_warp(sim_warp *warp, G_GNUC_UNUSED const sim_instruction *in)
{
    warp->last_sync = ++warp->group->now;
}

const sim_operation sim_controls[] = {
    {.name = "jump", .run = jump, .ends_block = true},
    {.name = "branch", .run = branch, .ends_block = true},
    {.name = "call", .run = call, .ends_block = true},
    {.name = "return", .run = return_to_caller, .ends_block = true},
    {.name = "exit", .run = leave, .ends_block = true},
    {.name = "barrier", .run = barrier, .ends_block = true},
    {.name = "members", .run = gather_members, .ends_block = true},
    {.name = "trap", .run = trap},
    {.name = "rounding", .run = set_rounding},
    {.name = "tally", .run = tally},
    {.name = "tallied", .run = read_tally},
    {.name = "ballot", .run = ballot},
    {.name = "permute", .run = permute},
    {.name = "syncwarp", .run = sync_warp},
    {0},
};

/* ---- Warps, groups and launches ---- */

static void activate(sim_warp *warp, sim_lanes lanes)
{
    if (lanes == warp->active)
        return;
    warp->active = lanes;
    for (uint64_t lane = 0; lane < warp->width; lane++)
        warp->on[lane] = -(lanes >> lane & 1);
    warp->from = sim_first_lane(lanes) / SIM_CHUNK * SIM_CHUNK;
    warp->to = ((63 - (unsigned)__builtin_clzll(lanes)) / SIM_CHUNK + 1) * SIM_CHUNK;
}

/* The lowest that can go on. If all are waiting for others, one runs so as to report it. */
static struct sim_path take_path(sim_warp *warp)
{
    unsigned at = warp->path_count - 1;
    while (at > 0 && !(warp->paths[at].lanes & ~warp->waiting))
        at--;
    const struct sim_path path = warp->paths[at];
    warp->stuck = !(path.lanes & ~warp->waiting);
    warp->waiting &= ~path.lanes;
    for (warp->path_count--; at < warp->path_count; at++)
        warp->paths[at] = warp->paths[at + 1];
    return path;
}

/* Until it ends, or reaches a barrier. */
static void run_warp(sim_warp *warp)
{
    sim_kernel *kernel = warp->group->kernel;
    const sim_instruction *code = (const sim_instruction *)kernel->module->code->data;
    warp->barrier = NULL;
    while (warp->path_count > 0 && !warp->barrier) {
        const struct sim_path path = take_path(warp);
        activate(warp, path.lanes);
        const sim_instruction *in = code + path.place;
        do
            in->operation->run(warp, in);
        while (!(in++)->operation->ends_block);
        const uint64_t length = (uint64_t)(in - code) - path.place;
        kernel->counts.instructions += length;
        kernel->counts.active_lanes += length * (uint64_t)__builtin_popcountll(path.lanes);
    }
}

static void fill_slot(const sim_warp *warp, uint32_t slot, uint64_t value)
{
    for (unsigned lane = 0; lane < warp->width; lane++)
        sim_slot(warp, slot)[lane] = value;
}

static void run_group(sim_group *group, sim_warp *warps, unsigned count, bool backwards)
{
    const GPtrArray *variables = group->kernel->variables;
    for (guint i = 0; i < variables->len; i++) {
        const sim_region *variable = variables->pdata[i];
        if (variable->space == SIM_SHARED)
            memset(variable->data, 0xff, variable->bytes);
    }
    for (unsigned w = 0; w < count; w++) {
        fill_slot(&warps[w], SIM_SLOT_GROUP, group->index);
        send(&warps[w], group->kernel->entry, warps[w].present);
    }
    group->began = group->now + 1;
    do {
        group->last_barrier = ++group->now;
        group->last_tally = group->tally;
        group->tally = 0;
        for (unsigned w = 0; w < count; w++)
            run_warp(&warps[backwards ? count - 1 - w : w]);
        for (unsigned w = 1; w < count; w++)
            if (warps[w].barrier != warps[0].barrier)
                sim_fault(&warps[w], 0, SIM_LAUNCH_FAILED,
                          "divergent barrier: it and thread 0 do not come to the same one");
    } while (warps[0].barrier);
}

/* What a kernel reads before it has written is NaN, here as in every kind of memory. */
static uint64_t *new_slots(const sim_module *module)
{
    const size_t count = (size_t)module->slot_count * module->warp;
    sim_warp warp = {.slots = g_aligned_alloc(count, sizeof(uint64_t), 64), .width = module->warp};
    memset(warp.slots, 0xff, count * sizeof(uint64_t));
    for (guint i = 0; i < module->constants->len; i++)
        fill_slot(&warp, SIM_SLOT_CONSTANTS + i, g_array_index(module->constants, uint64_t, i));
    return warp.slots;
}

static void start_warp(sim_warp *warp, sim_group *group, unsigned index, unsigned threads)
{
    sim_module *module = group->kernel->module;
    if (!module->slots[index])
        module->slots[index] = new_slots(module);
    const unsigned first = index * module->warp;
    *warp = (sim_warp){.group = group,
                       .slots = module->slots[index],
                       .width = module->warp,
                       .first_thread = first,
                       .present = UINT64_MAX >> (64 - MIN(module->warp, threads - first))};
    for (unsigned lane = 0; lane < warp->width; lane++) {
        sim_slot(warp, SIM_SLOT_THREAD)[lane] = first + lane;
        sim_slot(warp, SIM_SLOT_LANE)[lane] = lane;
        sim_slot(warp, SIM_SLOT_LOWER_LANES)[lane] = (1ULL << lane) - 1;
    }
    fill_slot(warp, SIM_SLOT_GROUP_SIZE, threads);
    fill_slot(warp, SIM_SLOT_WARP_SIZE, warp->width);
}

static void make_frames(const sim_kernel *kernel, unsigned threads)
{
    for (guint i = 0; i < kernel->variables->len; i++) {
        sim_region *variable = kernel->variables->pdata[i];
        if (variable->space != SIM_PRIVATE)
            continue;
        variable->data = g_realloc_n(variable->data, threads, variable->bytes);
        memset(variable->data, 0xff, threads * variable->bytes);
    }
}

void sim_run(sim_kernel *kernel, unsigned groups, unsigned threads, const uint64_t *arguments)
{
    static sim_group group;
    static sim_warp warps[SIM_MOST_WARPS];
    const uint64_t order = ++sim.launches * 0x9e3779b97f4a7c15 >> 61;
    sim.groups = groups;
    sim.group = threads;
    kernel->counts.launches++;
    kernel->counts.groups += groups;
    group.kernel = kernel;
    group.backwards = order & 1;
    group.counting = sim_asked("SIMULATE_TRAFFIC");
    group.launch_began = ++group.now;
    make_frames(kernel, threads);

    const unsigned count = (threads + kernel->module->warp - 1) / kernel->module->warp;
    for (unsigned w = 0; w < count; w++) {
        start_warp(&warps[w], &group, w, threads);
        fill_slot(&warps[w], SIM_SLOT_GROUPS, groups);
        for (uint32_t i = 0; i < kernel->parameter_count; i++)
            fill_slot(&warps[w], kernel->parameters[i].slot, arguments[i]);
    }
    if (setjmp(abandon))
        return;
    for (unsigned g = 0; g < groups; g++) {
        group.index = order & 2 ? groups - 1 - g : g;
        run_group(&group, warps, count, order & 4);
    }
}
