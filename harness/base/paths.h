/* Where the program's own files are, in a build folder or under any prefix. */
#ifndef SB_BASE_PATHS_H
#define SB_BASE_PATHS_H

#include "base/base.h"

/* The running program. */
const char *sb_program_path(void);

/* A path under the data folder, which holds problems/, suites/ and plots/. */
char *sb_data_path(const char *relative);

/* One of the program's own shared libraries, such as the kit. */
char *sb_library_path(const char *name);

/* SOLVEBENCH_PLUGIN_PATH, then the folders of the program's own plugins. */
GPtrArray *sb_plugin_folders(void);

#endif
