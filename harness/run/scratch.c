#include "run/scratch.h"

#include <ftw.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#define VARIABLE "SOLVEBENCH_WORKER_FOLDER"

static char adopted[PATH_MAX];

GStrv sb_scratch_make(char **folder)
{
    g_autofree char *made = g_dir_make_tmp("solvebench-XXXXXX", NULL);
    *folder = made != NULL ? g_canonicalize_filename(made, NULL) : NULL;
    GStrv environment = g_environ_setenv(g_get_environ(), VARIABLE, made ? *folder : "", TRUE);
    return made != NULL ? g_environ_setenv(environment, "TMPDIR", *folder, TRUE) : environment;
}

/* The plugin may be anywhere, holding any lock, so the work is left to a new program. */
static void on_orphaned(int unused)
{
    (void)unused;
    static const char script[] = "[ -z \"$0\" ] || command -p rm -rf -- \"$0\"; kill -s KILL 0";
    signal(SIGTERM, SIG_IGN);
    kill(0, SIGTERM);
    execle("/bin/sh", "sh", "-c", script, adopted, (char *)NULL, (char *[]){NULL});
    kill(0, SIGKILL);
}

const char *sb_scratch_adopt(void)
{
    const char *folder = g_getenv(VARIABLE);
    if (folder == NULL || getpgrp() != getpid() || strlen(folder) >= sizeof adopted)
        return NULL;
    g_strlcpy(adopted, folder, sizeof adopted);
    /* A signal for which no compiler or runtime installs a handler of its own. */
    sigaction(SIGPWR, &(struct sigaction){.sa_handler = on_orphaned}, NULL);
    prctl(PR_SET_PDEATHSIG, SIGPWR);
    return adopted[0] != '\0' ? adopted : NULL;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void sb_scratch_remove(const char *folder)
{
    enum { OPEN_FOLDERS = 16 };
    if (folder != NULL)
        nftw(folder, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
