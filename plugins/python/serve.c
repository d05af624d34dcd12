/* What worker.py calls: the harness's server, on a table that Python has made. */
#include "run/loader.h"
#include "run/server.h"
#include "run/worker.h"

#include <fcntl.h>

/* Without a table, it tells the harness the reason. Returns the exit status of the process. */
__attribute__((visibility("default"))) int sb_python_serve(const sb_backend *table,
                                                           const char *reason);

int sb_python_serve(const sb_backend *table, const char *reason)
{
    if (fcntl(SB_WORKER_FD, F_SETFD, FD_CLOEXEC) != 0)
        return 2;
    sb_loader_provide(table, reason);
    sb_server_serve(SB_WORKER_FD);
    return 0;
}
