/* How long this process's threads were ready to run but had no processor, which is what a busy
 * host adds to a timing. It is 0 on a kernel that keeps no scheduler statistics. */
#ifndef SB_RUN_WAITING_H
#define SB_RUN_WAITING_H

#include "base/base.h"

/* Each thread's total so far. Free it with g_hash_table_unref. */
GHashTable *sb_waiting_now(void);

/* The longest that any one thread has waited since then, in seconds. */
double sb_waiting_since(GHashTable *then);

#endif
