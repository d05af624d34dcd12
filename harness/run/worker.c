#include "run/worker.h"

#include "base/paths.h"
#include "run/python.h"
#include "run/scratch.h"
#include "run/server.h"
#include "run/waiting.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static const double EXIT_LIMIT_S = 10;

struct sb_worker {
    GPid pid; /* 0 once it has been reaped. */
    int socket;
    char *scratch;
    unsigned sleepless;
    double posted_s;
    sb_server *server; /* Only in process, with the reply to the last call. */
    GVariant *reply;
};

/* Its own group lets a time-out kill its compilers too, and it never outlives the harness. */
static void detach(void *unused)
{
    (void)unused;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

sb_worker *sb_worker_start(const char *path, bool in_process, sb_error *err)
{
    sb_worker worker = {.socket = -1};
    if (in_process) {
        worker.server = sb_server_new();
        return g_memdup2(&worker, sizeof worker);
    }
    g_auto(GStrv) python = NULL;
    if (sb_is_python(path) && (python = sb_python_command(path, err)) == NULL)
        return NULL;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        sb_error_set(err, "cannot start a worker: %s", g_strerror(errno));
        return NULL;
    }
    const char *const own[] = {sb_program_path(), "worker", NULL};
    const char *const *argv = python != NULL ? (const char *const *)python : own;
    const int sources[] = {ends[1], STDERR_FILENO};
    const int targets[] = {SB_WORKER_FD, STDOUT_FILENO};
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) environment = sb_scratch_make(&worker.scratch);
    bool started = g_spawn_async_with_pipes_and_fds(
        NULL, argv, (const char *const *)environment, G_SPAWN_DO_NOT_REAP_CHILD, detach, NULL, -1,
        -1, -1, sources, targets, SB_COUNT(sources), &worker.pid, NULL, NULL, NULL, &error);
    close(ends[1]);
    if (!started) {
        close(ends[0]);
        sb_scratch_remove(worker.scratch);
        g_free(worker.scratch);
        sb_error_set(err, "cannot start a worker: %s", error->message);
        return NULL;
    }
    worker.socket = ends[0];
    return g_memdup2(&worker, sizeof worker);
}

static bool readable_before(int socket, double deadline_s)
{
    struct pollfd watched = {.fd = socket, .events = POLLIN};
    for (;;) {
        double left_s = deadline_s - sb_clock_s();
        int ready = poll(&watched, 1, (int)ceil(1000 * CLAMP(left_s, 0, 3600)));
        if (ready > 0 || (ready == 0 && left_s <= 0))
            return ready > 0;
    }
}

/* Returns the wait status. A process that is already on its way out keeps its own. */
static int reap(sb_worker *worker)
{
    int status = 0;
    kill(-worker->pid, SIGKILL);
    while (waitpid(worker->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    worker->pid = 0;
    return status;
}

void sb_worker_stop(sb_worker *worker)
{
    if (worker == NULL)
        return;
    if (worker->pid != 0) {
        shutdown(worker->socket, SHUT_WR);
        readable_before(worker->socket, sb_clock_s() + EXIT_LIMIT_S);
        reap(worker);
    }
    if (worker->socket >= 0)
        close(worker->socket);
    sb_scratch_remove(worker->scratch);
    g_free(worker->scratch);
    sb_server_free(worker->server);
    g_free(worker);
}

/* As in a worker process, whatever the plugin prints goes to standard error. */
static GVariant *serve_here(sb_server *server, GVariant *request, const sb_fds *fds)
{
    fflush(stdout);
    int out = dup(STDOUT_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    GVariant *reply = sb_server_handle(server, request, fds);
    dup2(out, STDOUT_FILENO);
    close(out);
    return reply;
}

void sb_worker_let_sleep(sb_worker *worker)
{
    if (worker != NULL && worker->pid != 0)
        sb_waiting_for_sleep(worker->pid, &worker->sleepless);
}

void sb_worker_post(sb_worker *worker, sb_call call, uint32_t job, GVariant *argument,
                    const sb_fds *fds)
{
    g_autoptr(GVariant) request = g_variant_ref_sink(g_variant_new(
        SB_REQUEST_TYPE, call, job, argument != NULL ? argument : g_variant_new("()")));
    worker->posted_s = sb_clock_s();
    if (worker->server != NULL)
        worker->reply = serve_here(worker->server, request, fds);
    else
        sb_channel_send(worker->socket, request, fds); /* A dead worker shows in the await. */
}

GVariant *sb_worker_await(sb_worker *worker, double limit_s, sb_outcome *loss, sb_error *err)
{
    if (worker->server != NULL)
        return g_steal_pointer(&worker->reply);
    if (!readable_before(worker->socket, worker->posted_s + limit_s)) {
        reap(worker);
        *loss = SB_TIMEOUT;
        sb_error_set(err, "no answer within %.3g s", limit_s);
        return NULL;
    }
    sb_fds unused;
    GVariant *reply = sb_channel_receive(worker->socket, SB_REPLY_TYPE, &unused);
    if (reply != NULL)
        return reply;
    int status = reap(worker);
    *loss = SB_CRASH;
    if (WIFSIGNALED(status))
        sb_error_set(err, "the worker was killed by signal %d (%s)", WTERMSIG(status),
                     g_strsignal(WTERMSIG(status)));
    else
        sb_error_set(err, "the worker exited with status %d", WEXITSTATUS(status));
    return NULL;
}
