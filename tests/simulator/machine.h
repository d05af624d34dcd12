/* The interpreter. It runs one instruction across all the active lanes of a warp, so the cost of
 * decoding is shared, nothing has to be compiled, and votes and memory transactions see what a
 * GPU's would. translate.py writes its programs. */
#ifndef SB_TESTS_SIMULATOR_MACHINE_H
#define SB_TESTS_SIMULATOR_MACHINE_H

#include "simulator.h"

enum { SIM_WIDEST_WARP = 64, SIM_MOST_WARPS = SIM_LARGEST_GROUP / 32 };
enum { SIM_MOST_OPERANDS = 5, SIM_MOST_PARAMETERS = 64, SIM_CHUNK = 8 };

/* A slot holds 64 bits for each lane. These come first, as in translate.py, and then the constants.
 */
enum {
    SIM_SLOT_THREAD,
    SIM_SLOT_GROUP_SIZE,
    SIM_SLOT_GROUP,
    SIM_SLOT_GROUPS,
    SIM_SLOT_LANE,
    SIM_SLOT_LOWER_LANES,
    SIM_SLOT_WARP_SIZE,
    SIM_SLOT_CONSTANTS
};

/* A module's variable n is at n << SIM_VARIABLE_SHIFT, and buffer n at n << SIM_BUFFER_SHIFT, both
 * from 1. So an address says what it was derived from, and PTX's spaces need no conversion. */
enum { SIM_VARIABLE_SHIFT = 21, SIM_BUFFER_SHIFT = 40 };

typedef uint64_t sim_lanes; /* A bit for each. */
typedef struct sim_warp sim_warp;
typedef struct sim_instruction sim_instruction;

typedef struct sim_operation {
    const char *name;
    void (*run)(sim_warp *warp, const sim_instruction *instruction);
    /* For memory: what an atomic leaves there, an element's size, and how to access it. */
    uint64_t (*update)(uint64_t old, uint64_t b, uint64_t c);
    unsigned bytes;
    bool is_signed, is_atomic;
    bool ends_block;
} sim_operation;

/* Each is ended by a row with no name. */
extern const sim_operation sim_arithmetic[], sim_accesses[], sim_controls[];

struct sim_instruction {
    const sim_operation *operation;
    int64_t detail;                       /* An address's offset, a rounding mode or a function. */
    uint32_t count;                       /* Of operands. */
    uint32_t operands[SIM_MOST_OPERANDS]; /* Slots, the results first; or places in the code. */
};

typedef enum sim_space { SIM_GLOBAL, SIM_SHARED, SIM_PRIVATE } sim_space;

/* A buffer or a variable. A private one has `bytes` for each thread. */
typedef struct sim_region {
    sim_space space;
    char *name;
    size_t bytes;
    uint8_t *data;
    struct sim_history *history; /* For races.c: one for every 1 << grain bytes. */
    unsigned grain;
} sim_region;

typedef enum sim_access { SIM_READ, SIM_WRITE, SIM_ATOMIC, SIM_ATOMIC_READ } sim_access;

typedef struct sim_counts {
    uint64_t launches, groups, instructions, active_lanes;
    struct {
        uint64_t requests, transactions, useful_bytes;
    } global[SIM_ATOMIC + 1];
} sim_counts;

struct sim_kernel {
    sim_module *module;
    char *name;
    sim_needs needs;
    uint32_t entry, parameter_count;
    struct {
        uint32_t slot, bytes;
    } parameters[SIM_MOST_PARAMETERS];
    GPtrArray *variables; /* The regions that it or its callees name. */
    sim_counts counts;
};

struct sim_module {
    unsigned warp;
    uint32_t slot_count;
    GArray *code, *constants;
    GPtrArray *variables, *kernels;
    GPtrArray *unknown;              /* Operations made for instructions that no table has. */
    uint64_t *slots[SIM_MOST_WARPS]; /* For each warp of a group, once it has run. */
};

/* What is running. Time advances at each launch, group, barrier and warp's synchronisation. */
typedef struct sim_group {
    sim_kernel *kernel;
    unsigned index;
    bool backwards; /* The order in which lanes take their turns at an atomic. */
    bool counting;
    uint32_t now, launch_began, began, last_barrier;
    uint32_t tally, last_tally; /* Of a barrier that also counts. */
} sim_group;

struct sim_warp {
    _Alignas(64) uint64_t on[SIM_WIDEST_WARP]; /* All ones for an active lane. */
    sim_group *group;
    uint64_t *slots;
    unsigned width, first_thread;
    unsigned from, to; /* Whole chunks that cover the active lanes. */
    sim_lanes present, active, waiting;
    bool stuck;
    uint32_t last_sync;
    const sim_instruction *barrier; /* Where it waits. */
    /* Lanes that are to go on at each place, with the lowest place last. */
    struct sim_path {
        uint32_t place;
        sim_lanes lanes;
    } paths[SIM_WIDEST_WARP];
    unsigned path_count;
};

static inline uint64_t *sim_slot(const sim_warp *warp, uint32_t slot)
{
    return warp->slots + (size_t)slot * warp->width;
}

static inline unsigned sim_first_lane(sim_lanes lanes)
{
    return (unsigned)__builtin_ctzll(lanes);
}

#define SIM_EACH_LANE(lane, lanes)                                                                 \
    for (sim_lanes left = (lanes), lane; left && (lane = sim_first_lane(left), true);              \
         left &= left - 1)

/* ---- engine.c ---- */

void sim_run(sim_kernel *kernel, unsigned groups, unsigned threads, const uint64_t *arguments);
/* Abandons the launch, and leaves the device faulted. */
G_NORETURN G_GNUC_PRINTF(4, 5) void sim_fault(const sim_warp *warp, unsigned lane,
                                              sim_status status, const char *format, ...);

/* ---- memory.c, races.c and traffic.c ---- */

void sim_region_free(void *memory);
/* Faults if the access races with an earlier one, and remembers it. A write gives its `value`. */
void sim_check_race(const sim_warp *warp, unsigned lane, sim_region *region, size_t offset,
                    size_t bytes, sim_access access, const void *value);
void sim_count_access(const sim_warp *warp, const uint64_t *bases, int64_t offset, size_t bytes,
                      sim_access access);
void sim_print_counts(const sim_kernel *kernel);

#endif
