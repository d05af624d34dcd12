/* The worker's side: serves the calls of run/protocol.h with one plugin, and times them. */
#ifndef SB_RUN_SERVER_H
#define SB_RUN_SERVER_H

#include "run/channel.h"

typedef struct sb_server sb_server;

sb_server *sb_server_new(void);
/* Releases the jobs and closes the device. */
void sb_server_free(sb_server *server);

/* Returns the reply. */
GVariant *sb_server_handle(sb_server *server, GVariant *request, const sb_fds *fds);

/* Serves a socket until the other end closes it. */
void sb_server_serve(int socket);

#endif
