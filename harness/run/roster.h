/* Finding backends. The arrays hold sb_plugin that have started no worker. */
#ifndef SB_RUN_ROSTER_H
#define SB_RUN_ROSTER_H

#include "run/plugin.h"

/* Whether a file NAME.on-request lies beside the backend. It then runs only where it is named. */
bool sb_roster_on_request(const char *path);

/* Every NAME.so in the plugin folders, and every NAME.py that is on request, by name. The first
 * folder that has a name wins. */
GPtrArray *sb_roster_installed(void);

/* The backends written as NAME, PATH.so or PATH.py, each with an optional :DEVICE; with none, all
 * but those on request. */
sb_status sb_roster_choose(char *const *labels, GPtrArray **plugins, sb_error *err);
/* Adds the backends of these names or paths, if they are absent. A name that is not installed is
 * passed over, but a missing file is an error. `names` may be NULL. */
sb_status sb_roster_invite(GPtrArray *plugins, char *const *names, sb_error *err);

/* Whether one of `names` (may be NULL) is the backend's name or its path. */
bool sb_roster_listed(const sb_plugin *plugin, char *const *names);
bool sb_roster_has(const GPtrArray *plugins, const char *name);

#endif
