/* Buffers, and the instructions that load and store. */
#include "machine.h"
#include "values.h"

static GPtrArray *buffers; /* A number is never used again, so a stale address stays wrong. */
static size_t used_bytes;

void sim_region_free(void *memory)
{
    sim_region *region = memory;
    g_free(region->name);
    g_free(region->data);
    g_free(region->history);
    g_free(region);
}

/* The region whose start is nearest to the address, if any, and the distance from it. */
static inline sim_region *nearest(const GPtrArray *regions, unsigned shift, u64 address,
                                  u64 *offset)
{
    const u64 number = (address + (1ULL << (shift - 1))) >> shift;
    *offset = address - (number << shift);
    return regions && number - 1 < regions->len ? regions->pdata[number - 1] : NULL;
}

static inline bool holds(const sim_region *region, u64 offset, size_t bytes)
{
    return offset <= region->bytes && bytes <= region->bytes - offset;
}

size_t sim_free_bytes(const sim_card *card)
{
    return card->memory_bytes - MIN(used_bytes, card->memory_bytes);
}

sim_status sim_alloc(const sim_card *card, size_t bytes, uint64_t *address)
{
    SIM_TRY(sim.fault);
    if (bytes == 0)
        return SIM_INVALID_VALUE;
    u8 *data = bytes <= sim_free_bytes(card) ? g_try_malloc(bytes) : NULL;
    if (!data)
        return SIM_OUT_OF_MEMORY;
    sim_region *buffer = g_new(sim_region, 1);
    *buffer = (sim_region){
        .name = g_strdup("a buffer"), .bytes = bytes, .data = memset(data, 0xff, bytes)};
    if (!buffers)
        buffers = g_ptr_array_new();
    g_ptr_array_add(buffers, buffer);
    *address = (u64)buffers->len << SIM_BUFFER_SHIFT;
    used_bytes += bytes;
    sim.live++;
    return SIM_OK;
}

sim_status sim_free(uint64_t address)
{
    u64 offset = 0;
    sim_region *buffer = nearest(buffers, SIM_BUFFER_SHIFT, address, &offset);
    if (!buffer || offset != 0)
        return sim_refuse(SIM_INVALID_VALUE, "%#lx is freed, and is no buffer", address);
    sim_wait();
    buffers->pdata[(address >> SIM_BUFFER_SHIFT) - 1] = NULL;
    used_bytes -= buffer->bytes;
    sim.live--;
    sim_region_free(buffer);
    return sim.fault;
}

void *sim_bytes(uint64_t address, size_t bytes)
{
    u64 offset = 0;
    const sim_region *buffer = nearest(buffers, SIM_BUFFER_SHIFT, address, &offset);
    return buffer && holds(buffer, offset, bytes) ? buffer->data + offset : NULL;
}

/* Checks one lane's access, and returns where the host keeps the bytes. */
static inline u8 *reach(const sim_warp *warp, unsigned lane, u64 address, size_t bytes,
                        sim_access access, const void *value)
{
    static const char *const verbs[] = {"reads", "writes", "updates", "reads"};
    const GPtrArray *variables = warp->group->kernel->module->variables;
    u64 offset = 0;
    sim_region *region = address >> 32 ? nearest(buffers, SIM_BUFFER_SHIFT, address, &offset)
                                       : nearest(variables, SIM_VARIABLE_SHIFT, address, &offset);
    if (!region || !region->data)
        sim_fault(warp, lane, SIM_ILLEGAL_ADDRESS, "out of bounds: it %s %#lx, where nothing is",
                  verbs[access], address);
    if (!holds(region, offset, bytes))
        sim_fault(warp, lane, SIM_ILLEGAL_ADDRESS,
                  "out of bounds: it %s %zu bytes at %ld in %s of %zu bytes", verbs[access], bytes,
                  (s64)offset, region->name, region->bytes);
    if (offset & (bytes - 1))
        sim_fault(warp, lane, SIM_ILLEGAL_ADDRESS, "misaligned: it %s %zu bytes at %lu in %s",
                  verbs[access], bytes, offset, region->name);
    if (region->space == SIM_PRIVATE)
        return region->data + (warp->first_thread + lane) * region->bytes + offset;
    sim_check_race(warp, lane, region, offset, bytes, access, value);
    return region->data + offset;
}

static inline u64 fetch(const u8 *from, const sim_operation *type)
{
    switch (type->bytes) {
    case 8:
        return *(const u64 *)from;
    case 4:
        return type->is_signed ? put_s32(*(const s32 *)from) : *(const u32 *)from;
    case 2:
        return type->is_signed ? put_s16(*(const s16 *)from) : *(const u16 *)from;
    default:
        return type->is_signed ? put_s8(*(const s8 *)from) : *from;
    }
}

static inline void deposit(u8 *to, const sim_operation *type, u64 value)
{
    if (type->bytes == 8)
        *(u64 *)to = value;
    else if (type->bytes == 4)
        *(u32 *)to = (u32)value;
    else if (type->bytes == 2)
        *(u16 *)to = (u16)value;
    else
        *to = (u8)value;
}

/* The last operand of each is the address. */
static const u64 *addresses(const sim_warp *warp, const sim_instruction *in, size_t bytes,
                            sim_access access)
{
    const u64 *bases = sim_slot(warp, in->operands[in->count - 1]);
    if (warp->group->counting)
        sim_count_access(warp, bases, in->detail, bytes, access);
    return bases;
}

static void load(sim_warp *warp, const sim_instruction *in)
{
    const sim_operation type = *in->operation;
    const sim_access access = type.is_atomic ? SIM_ATOMIC_READ : SIM_READ;
    const size_t elements = in->count - 1, bytes = elements * type.bytes;
    const u64 *bases = addresses(warp, in, bytes, SIM_READ);
    SIM_EACH_LANE (lane, warp->active) {
        const u8 *from = reach(warp, lane, bases[lane] + in->detail, bytes, access, NULL);
        for (size_t i = 0; i < elements; i++)
            sim_slot(warp, in->operands[i])[lane] = fetch(from + i * type.bytes, &type);
    }
}

static void store(sim_warp *warp, const sim_instruction *in)
{
    const sim_operation type = *in->operation;
    const sim_access access = type.is_atomic ? SIM_ATOMIC : SIM_WRITE;
    const size_t elements = in->count - 1, bytes = elements * type.bytes;
    const u64 *bases = addresses(warp, in, bytes, SIM_WRITE);
    SIM_EACH_LANE (lane, warp->active) {
        u64 value[SIM_MOST_OPERANDS];
        for (size_t i = 0; i < elements; i++)
            deposit((u8 *)value + i * type.bytes, &type, sim_slot(warp, in->operands[i])[lane]);
        u8 *to = reach(warp, lane, bases[lane] + in->detail, bytes, access, value);
        for (size_t i = 0; i < bytes; i += type.bytes)
            deposit(to + i, &type, fetch((u8 *)value + i, &type));
    }
}

/* Operands: the old value, two arguments, and the address. */
static void update(sim_warp *warp, const sim_instruction *in)
{
    const sim_operation *type = in->operation;
    const u64 *bases = addresses(warp, in, type->bytes, SIM_ATOMIC);
    for (unsigned turn = 0; turn < warp->width; turn++) {
        const unsigned lane = warp->group->backwards ? warp->width - 1 - turn : turn;
        if (!warp->on[lane])
            continue;
        u8 *at = reach(warp, lane, bases[lane] + in->detail, type->bytes, SIM_ATOMIC, NULL);
        const u64 old = fetch(at, type);
        deposit(at, type,
                type->update(old, sim_slot(warp, in->operands[1])[lane],
                             sim_slot(warp, in->operands[2])[lane]));
        sim_slot(warp, in->operands[0])[lane] = old;
    }
}

/* clang-format off */
#define INTEGER_ATOMICS(X, T) \
    X(add, T, a + b) X(min, T, MIN(a, b)) X(max, T, MAX(a, b)) \
    X(and, T, a & b) X(or, T, a | b) X(xor, T, a ^ b) X(exch, T, b) X(cas, T, a == b ? c : a)

#define ATOMICS(X) \
    INTEGER_ATOMICS(X, u32) INTEGER_ATOMICS(X, s32) INTEGER_ATOMICS(X, u64) INTEGER_ATOMICS(X, s64) \
    X(inc, u32, a >= b ? 0 : a + 1) X(dec, u32, a == 0 || a > b ? b : a - 1) \
    X(add, f64, a + b) X(add, f32, a + b) X(add_ftz, f32, flush(flush(a) + flush(b)))

#define DEFINE(op, T, value) \
    static u64 op##_##T(u64 old, u64 first, u64 second) \
    { \
        G_GNUC_UNUSED const T a = get_##T(old), b = get_##T(first), c = get_##T(second); \
        return put_##T(value); \
    }
ATOMICS(DEFINE)

#define ATOMIC(op, T, value) \
    {.name = "atom_" #op "_" #T, .run = update, .bytes = sizeof(T), .update = op##_##T},
#define ACCESS(op, function, T, ...) \
    {.name = op "_" #T, .run = function, .bytes = sizeof(T), __VA_ARGS__}, \
    {.name = op "_volatile_" #T, .run = function, .bytes = sizeof(T), .is_atomic = true, __VA_ARGS__},
#define ACCESSES(T, sign) \
    ACCESS("ld", load, T, .is_signed = sign) ACCESS("st", store, T, .is_signed = sign)

const sim_operation sim_accesses[] = {
    ACCESSES(u8, false) ACCESSES(u16, false) ACCESSES(u32, false) ACCESSES(u64, false)
    ACCESSES(s8, true) ACCESSES(s16, true) ACCESSES(s32, true) ACCESSES(s64, true)
    ACCESSES(f32, false) ACCESSES(f64, false)
    ATOMICS(ATOMIC)
    {0},
};
/* clang-format on */
