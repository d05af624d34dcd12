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
/* Adds the installed backends of these names, if they are absent. `names` may be NULL. */
void sb_roster_invite(GPtrArray *plugins, char *const *names);

#endif
