/* Commands wait here until the host synchronises, which is the latest that a real device could run
 * them. So a host that reads pinned memory or a timer too early gets a wrong answer every time. */
#include "machine.h"

#include <errno.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { MOST_QUEUED = 1024 };

struct sim_event {
    bool recorded;
    unsigned waiting; /* Its records in the queue. */
    double milliseconds;
};

typedef struct command {
    enum { FILL, COPY, LAUNCH, RECORD } kind;
    uint8_t byte;
    void *to;
    const void *from;
    size_t bytes;
    sim_kernel *kernel;
    unsigned groups, group;
    uint64_t arguments[SIM_MOST_PARAMETERS];
} command;

typedef struct range {
    const char *start;
    size_t bytes;
} range;

static command queue[MOST_QUEUED];
static size_t queued;
static GSList *pinned;
static double scripted_ms;

static void stamp(sim_event *event)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    event->milliseconds =
        sim.launch_ms ? scripted_ms : (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
    event->waiting--;
}

static void run_launch(const command *c)
{
    sim_run(c->kernel, c->groups, c->group, c->arguments);
    if (sim.launch_ms)
        scripted_ms += sim.launch_ms(c->kernel->name, c->group);
}

static void execute(const command *c)
{
    if (c->kind == RECORD)
        stamp(c->to);
    else if (sim.fault)
        return;
    else if (c->kind == FILL)
        memset(c->to, c->byte, c->bytes);
    else if (c->kind == COPY)
        memmove(c->to, c->from, c->bytes);
    else
        run_launch(c);
}

sim_status sim_wait_for(const sim_event *event)
{
    size_t done = 0;
    while (done < queued && (!event || event->waiting > 0 || sim.fault))
        execute(&queue[done++]);
    queued -= done;
    memmove(queue, queue + done, queued * sizeof *queue);
    return sim.fault;
}

sim_status sim_wait(void)
{
    return sim_wait_for(NULL);
}

bool sim_busy(void)
{
    return queued > 0;
}

static sim_status enqueue(const command *next)
{
    SIM_TRY(queued == MOST_QUEUED ? sim_wait() : sim.fault);
    queue[queued++] = *next;
    return SIM_OK;
}

static sim_status reach(uint64_t address, size_t bytes, void **data)
{
    SIM_TRY(sim.fault);
    *data = sim_bytes(address, bytes);
    if (!*data)
        return sim_refuse(SIM_INVALID_VALUE, "%zu bytes at %#lx are not within one buffer", bytes,
                          address);
    return SIM_OK;
}

sim_status sim_fill(uint64_t to, uint8_t byte, size_t bytes)
{
    command fill = {.kind = FILL, .bytes = bytes, .byte = byte};
    SIM_TRY(reach(to, bytes, &fill.to));
    return enqueue(&fill);
}

static range *pinned_range(const void *host, size_t bytes)
{
    const char *start = host;
    for (GSList *link = pinned; link; link = link->next) {
        range *r = link->data;
        if (start < r->start + r->bytes && r->start < start + bytes)
            return r;
    }
    return NULL;
}

sim_status sim_copy(uint64_t to, uint64_t from, size_t bytes, sim_direction direction)
{
    void *target = (void *)to;
    void *source = (void *)from;
    if (direction != SIM_TO_HOST)
        SIM_TRY(reach(to, bytes, &target));
    if (direction != SIM_TO_DEVICE)
        SIM_TRY(reach(from, bytes, &source));
    const char *host = direction == SIM_TO_HOST ? target : source;
    const range *pin = direction == SIM_WITHIN_DEVICE ? NULL : pinned_range(host, bytes);
    if (pin && (host < pin->start || host + bytes > pin->start + pin->bytes))
        return sim_refuse(SIM_INVALID_VALUE, "a copy of %zu bytes is only partly pinned", bytes);
    SIM_TRY(enqueue(&(command){.kind = COPY, .to = target, .from = source, .bytes = bytes}));
    return pin || direction == SIM_WITHIN_DEVICE ? SIM_OK : sim_wait();
}

static sim_status check_limits(const sim_card *card, const sim_kernel *kernel, unsigned groups,
                               unsigned group, size_t shared_bytes)
{
    const sim_needs *needs = &kernel->needs;
    const uint64_t most_groups = card->nvidia ? INT32_MAX : UINT32_MAX / MAX(group, 1);
    if (groups == 0 || groups > most_groups || group == 0 || group > needs->largest_group)
        return sim_refuse(SIM_INVALID_VALUE,
                          "%s: %u groups of %u threads, where a group has 1 to %u", kernel->name,
                          groups, group, needs->largest_group);
    if (card->nvidia && needs->registers * group > SIM_REGISTERS_PER_GROUP)
        return sim_refuse(SIM_OUT_OF_RESOURCES, "%s: %u threads of %u registers do not fit a unit",
                          kernel->name, group, needs->registers);
    if (needs->shared_bytes + shared_bytes > card->shared_bytes)
        return sim_refuse(SIM_INVALID_VALUE,
                          "%s: %zu bytes of shared memory, over the %zu there are", kernel->name,
                          needs->shared_bytes + shared_bytes, card->shared_bytes);
    if (needs->frame_bytes > card->frame_bytes)
        return sim_refuse(SIM_INVALID_VALUE,
                          "%s: a private frame of %zu bytes, over the %zu allowed", kernel->name,
                          needs->frame_bytes, card->frame_bytes);
    /* The driver reserves a frame for every thread that the device can hold, launched or not. */
    const size_t resident = (size_t)card->units * (size_t)card->threads_per_unit;
    if (needs->frame_bytes * resident > sim_free_bytes(card))
        return sim_refuse(SIM_OUT_OF_MEMORY, "%s: no room for %zu private frames of %zu bytes",
                          kernel->name, resident, needs->frame_bytes);
    return SIM_OK;
}

sim_status sim_launch(const sim_card *card, sim_kernel *kernel, unsigned groups, unsigned group,
                      size_t shared_bytes, void **arguments)
{
    SIM_TRY(sim.fault);
    SIM_TRY(check_limits(card, kernel, groups, group, shared_bytes));
    command launch = {.kind = LAUNCH, .kernel = kernel, .groups = groups, .group = group};
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        memcpy(&launch.arguments[i], arguments[i], kernel->parameters[i].bytes);
    return enqueue(&launch);
}

/* Has the operating system write the first byte over itself. */
static bool is_writable(void *host)
{
    const struct iovec byte = {host, 1};
    return process_vm_readv(getpid(), &byte, 1, &byte, 1, 0) == 1 || errno != EFAULT;
}

sim_status sim_pin(void *host, size_t bytes, bool read_only)
{
    SIM_TRY(sim.fault);
    if (!host || bytes == 0 || pinned_range(host, bytes) || !(read_only || is_writable(host)))
        return SIM_INVALID_VALUE;
    pinned = g_slist_prepend(pinned, g_memdup2(&(range){host, bytes}, sizeof(range)));
    sim.live++;
    return SIM_OK;
}

sim_status sim_unpin(void *host)
{
    range *pin = pinned_range(host, 1);
    if (!pin || pin->start != host)
        return SIM_INVALID_VALUE;
    sim_wait();
    pinned = g_slist_remove(pinned, pin);
    g_free(pin);
    sim.live--;
    return SIM_OK;
}

sim_status sim_alloc_pinned(void **host, size_t bytes)
{
    SIM_TRY(sim.fault);
    *host = g_try_malloc(MAX(bytes, 1));
    return *host ? sim_pin(*host, MAX(bytes, 1), false) : SIM_OUT_OF_MEMORY;
}

sim_status sim_free_pinned(void *host)
{
    SIM_TRY(sim_unpin(host));
    g_free(host);
    return sim.fault;
}

sim_status sim_handle_new(void *handle)
{
    SIM_TRY(sim.fault);
    *(sim_event **)handle = g_new0(sim_event, 1);
    sim.live++;
    return SIM_OK;
}

sim_status sim_handle_free(void *handle)
{
    if (!handle)
        return SIM_INVALID_HANDLE;
    sim_wait();
    g_free(handle);
    sim.live--;
    return sim.fault;
}

sim_status sim_record(sim_event *event)
{
    SIM_TRY(enqueue(&(command){.kind = RECORD, .to = event}));
    event->recorded = true;
    event->waiting++;
    return SIM_OK;
}

sim_status sim_elapsed(const sim_event *from, const sim_event *to, float *milliseconds)
{
    SIM_TRY(sim.fault);
    if (!from->recorded || !to->recorded)
        return SIM_INVALID_HANDLE;
    if (from->waiting || to->waiting)
        return SIM_NOT_READY;
    *milliseconds = (float)(to->milliseconds - from->milliseconds);
    return SIM_OK;
}
