/* Messages between the harness and a worker: a GVariant and some file descriptors. */
#ifndef SB_RUN_CHANNEL_H
#define SB_RUN_CHANNEL_H

#include "base/base.h"

enum { SB_MAX_FDS = 64 };

typedef struct sb_fds {
    size_t count;
    int fds[SB_MAX_FDS];
} sb_fds;

/* False if the other end is gone. fds may be NULL. */
bool sb_channel_send(int socket, GVariant *message, const sb_fds *fds);

/* NULL if the other end is gone. The caller closes the descriptors received. */
GVariant *sb_channel_receive(int socket, const char *type, sb_fds *fds);

#endif
