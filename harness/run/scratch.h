/* Each worker has a temporary folder of its own as TMPDIR, so that whatever its compilers leave
 * there goes when it does, however it or the harness ends. */
#ifndef SB_RUN_SCRATCH_H
#define SB_RUN_SCRATCH_H

#include "base/base.h"

/* In the harness: makes the folder, and returns the worker's environment. Where no folder can be
 * made, *folder is NULL and the worker keeps the harness's TMPDIR. */
GStrv sb_scratch_make(char **folder);

/* In a worker: if the harness dies, the worker's process group will end and the folder go. Returns
 * the folder, or NULL. */
const char *sb_scratch_adopt(void);

/* Accepts NULL. */
void sb_scratch_remove(const char *folder);

#endif
