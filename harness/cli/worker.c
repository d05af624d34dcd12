#include "run/worker.h"
#include "cli/command.h"
#include "run/server.h"

#include <fcntl.h>

static int worker_main(const sb_command *command, char **argv)
{
    (void)command, (void)argv;
    /* A compiler that the plugin starts must not hold the socket open. */
    if (fcntl(SB_WORKER_FD, F_SETFD, FD_CLOEXEC) != 0) {
        sb_notice("the worker command is for the program's own use");
        return SB_EXIT_USAGE;
    }
    sb_server_serve(SB_WORKER_FD);
    return SB_EXIT_OK;
}

/* With no summary, it is not listed. */
const sb_command sb_worker_command = {"worker", NULL, NULL, worker_main};
