/* Tells a failure that a full disk may have caused, and that is therefore no result. */
#ifndef SB_RUN_DISK_H
#define SB_RUN_DISK_H

#include "base/base.h"

/* Whether the message of a failure says that a file could not grow. */
bool sb_disk_named_in(const char *message);

/* The temporary folder or a kernel cache, if it has no room for a compiler's files; else NULL.
 * Drivers that compile often fail without saying why. */
const char *sb_disk_full_folder(void);

#endif
