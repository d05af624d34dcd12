/* The rows of machine.csv. */
#ifndef SB_RUN_FACTS_H
#define SB_RUN_FACTS_H

#include "run/plan.h"
#include "store/store.h"

/* These two refuse a resumed run whose host, processor, devices, files or cases have changed. */

/* The program's version and commit, the time, the processor and the system. `machine` is the name
 * that the user gave the host, or NULL. */
sb_status sb_facts_of_machine(sb_store *store, const char *machine, sb_error *err);

/* Hashes of the plan and of the files behind it, and the backends' devices. */
sb_status sb_facts_of_plan(sb_store *store, const sb_plan *plan, const char *inputs, sb_error *err);

/* What each backend has said of its device so far, its roofs, or why it was skipped. */
void sb_facts_of_backends(sb_store *store, const sb_plan *plan);

#endif
