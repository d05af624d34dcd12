/* Measures cases again, later and in new processes, since a slow spell of the host can outlast all
 * of a case's samples. Each pass is a run of its own in the folder's SB_AGAIN_FOLDER. */
#ifndef SB_CLI_REPEAT_H
#define SB_CLI_REPEAT_H

#include "run/session.h"

/* As sb_session_run, until every case has been measured `times` times. With a baseline, those that
 * look slower than in that folder are then measured until they no longer do, within a limit. */
sb_status sb_session_repeat(const sb_session *session, unsigned times, const char *baseline,
                            sb_error *err);

#endif
