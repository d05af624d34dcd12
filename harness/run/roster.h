/* Finding backends. Each function returns an array of sb_plugin that has started no worker. */
#ifndef SB_RUN_ROSTER_H
#define SB_RUN_ROSTER_H

#include "run/plugin.h"

/* Every NAME.so in the plugin folders, by name. The first folder that has a name wins. */
GPtrArray *sb_roster_installed(void);

/* The backends written as NAME, NAME:DEVICE, PATH.so or PATH.so:DEVICE; with none, all. */
sb_status sb_roster_choose(char *const *labels, GPtrArray **plugins, sb_error *err);

#endif
