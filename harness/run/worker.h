/* The harness's side of a worker: a process that serves one plugin, and may die or hang. */
#ifndef SB_RUN_WORKER_H
#define SB_RUN_WORKER_H

#include "base/outcome.h"
#include "run/channel.h"
#include "run/protocol.h"

/* Where the `worker` command finds its socket. */
enum { SB_WORKER_FD = 3 };

typedef struct sb_worker sb_worker;

/* With in_process the plugin is served here, where nothing limits its time or contains a crash. */
sb_worker *sb_worker_start(const char *path, bool in_process, sb_error *err);
void sb_worker_stop(sb_worker *worker);

/* Sends a call and returns at once. Consumes a floating argument; argument and fds may be NULL. */
void sb_worker_post(sb_worker *worker, sb_call call, uint32_t job, GVariant *argument,
                    const sb_fds *fds);

/* Waits for its threads to stop spinning. Accepts NULL. */
void sb_worker_let_sleep(sb_worker *worker);

/* The reply to the posted call. If the worker dies, or limit_s have passed since the call, it is
 * NULL, *loss is SB_CRASH or SB_TIMEOUT, and only sb_worker_stop may follow. */
GVariant *sb_worker_await(sb_worker *worker, double limit_s, sb_outcome *loss, sb_error *err);

#endif
