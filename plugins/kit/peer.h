/* The host's threads, for the built-in backends and for the public kit. */
#ifndef SB_KIT_PEER_H
#define SB_KIT_PEER_H

#include <solvebench/kit.h>

#include <glib.h>

/* -P threads, or every processor that the process may use. */
sb_status sb_peer_threads(const sb_case *spec, unsigned *threads, sb_error *err);

/* The last-level caches of all those processors. */
size_t sb_peer_cache_bytes(void);

/* `flush_cache` on the host: wakes that many threads, gives each a processor of its own, and has
 * them evict the caches. */
void sb_peer_settle(unsigned threads);

/* Calls `work` on ranges that cover [0, count) once, from threads numbered below `threads`. */
void sb_peer_batch(unsigned threads, uint64_t count, sb_kit_work *work, void *context);

#endif
