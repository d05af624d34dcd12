/* Loads a plugin into this process, and refuses one that breaks the ABI. */
#ifndef SB_RUN_LOADER_H
#define SB_RUN_LOADER_H

#include "base/base.h"

/* Copies the plugin's table, so that slots which an older plugin lacks are NULL. The library
 * stays loaded: vendors' runtimes do not survive being unloaded. */
sb_status sb_loader_load(const char *path, sb_backend *backend, sb_error *err);

/* For the worker of a backend in Python: what sb_loader_load will find, or why there is none. */
void sb_loader_provide(const sb_backend *table, const char *reason);

#endif
