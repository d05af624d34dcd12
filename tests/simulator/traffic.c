/* Counts the memory transactions of each kernel. A request is one instruction of one warp on
 * global memory, and it takes a transaction for each aligned 32 bytes that any lane touches. */
#include "machine.h"

#include <stdio.h>

enum { TRANSACTION_BYTES = 32 };

static uint64_t distinct(const uint64_t *addresses, size_t count, uint64_t grain)
{
    uint64_t found = 0;
    for (size_t i = 0; i < count; i++) {
        size_t before = i;
        while (before > 0 && addresses[before - 1] / grain != addresses[i] / grain)
            before--;
        found += before == 0;
    }
    return found;
}

void sim_count_access(const sim_warp *warp, const uint64_t *bases, int64_t offset, size_t bytes,
                      sim_access access)
{
    uint64_t addresses[SIM_WIDEST_WARP];
    size_t count = 0;
    SIM_EACH_LANE (lane, warp->active) {
        addresses[count] = bases[lane] + (uint64_t)offset;
        count += addresses[count] >> SIM_BUFFER_SHIFT != 0;
    }
    sim_counts *counts = &warp->group->kernel->counts;
    counts->global[access].requests += count > 0;
    counts->global[access].transactions += distinct(addresses, count, TRANSACTION_BYTES);
    counts->global[access].useful_bytes += distinct(addresses, count, 1) * bytes;
}

void sim_print_counts(const sim_kernel *kernel)
{
    static const char *const names[] = {"loads", "stores", "atomics"};
    const sim_counts *counts = &kernel->counts;
    if (counts->instructions == 0)
        return;
    fprintf(stderr, "%s: %lu launches, %lu groups, %lu warp instructions, %.0f%% of lanes active\n",
            kernel->name, counts->launches, counts->groups, counts->instructions,
            100.0 * (double)counts->active_lanes /
                ((double)counts->instructions * kernel->module->warp));
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const uint64_t transactions = counts->global[i].transactions;
        if (transactions > 0)
            fprintf(stderr, "  %s: %lu requests, %lu transactions, %.0f%% of their bytes used\n",
                    names[i], counts->global[i].requests, transactions,
                    100.0 * (double)counts->global[i].useful_bytes /
                        ((double)transactions * TRANSACTION_BYTES));
    }
}
