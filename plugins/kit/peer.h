/* For the peers in reference/: graphs as plain C functions, and batches over threads.
 * In Meson, depend on `peer_support`. */
#ifndef SB_KIT_PEER_H
#define SB_KIT_PEER_H

#include <solvebench/plugin.h>

#include <glib.h>
#include <stdbool.h>

/* `open` for a peer that runs on the host. It reports the processor, the compiler and, unless it
 * is NULL, the library's name and version. The device is the sb_host. */
sb_status sb_peer_open(const sb_host *host, const char *selector, const char *library,
                       void **device, sb_error *err);
void sb_peer_close(void *device);

/* -P threads, or every processor that the process may use. */
sb_status sb_peer_threads(const sb_case *spec, unsigned *threads, sb_error *err);

/* `flush_cache` on the host: wakes that many threads, gives each a processor of its own, and has
 * them evict the caches. */
void sb_peer_settle(unsigned threads);

/* Calls `work` on ranges that cover [0, count) once, from threads numbered below `threads`. */
typedef void sb_peer_work(void *context, unsigned thread, uint64_t begin, uint64_t end);
void sb_peer_batch(unsigned threads, uint64_t count, sb_peer_work *work, void *context);

/* Sets every output. The arrays hold doubles or floats, by the precision, and are distinct. */
typedef void sb_peer_function(const void *in, void *out);
typedef struct sb_peer_code sb_peer_code;

/* Compiles the graphs with the openmp backend's compiler, optimisation and cache. functions[i]
 * evaluates graphs[i], from any thread, until the code is freed. */
sb_status sb_peer_compile(const sb_graph *const *graphs, size_t count, sb_type precision,
                          sb_peer_function **functions, sb_peer_code **code, sb_error *err);
void sb_peer_code_free(sb_peer_code *code);

#endif
