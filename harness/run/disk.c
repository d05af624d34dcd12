#include "run/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

enum { COMPILER_BYTES = 16 << 20 };

bool sb_disk_named_in(const char *message)
{
    const char *const signs[] = {g_strerror(ENOSPC), g_strerror(EDQUOT), g_strerror(EFBIG),
                                 g_strsignal(SIGXFSZ)};
    for (size_t i = 0; i < SB_COUNT(signs); i++)
        if (strstr(message, signs[i]) != NULL)
            return true;
    return false;
}

/* By trying, since a quota or a limit on files does not show in the file system's free space. */
static bool is_full(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, ".solvebench-XXXXXX", NULL);
    const int fd = g_mkstemp(path);
    int problem = errno;
    if (fd >= 0) {
        unlink(path);
        problem = posix_fallocate(fd, 0, COMPILER_BYTES);
        close(fd);
    }
    g_autofree char *parent = g_path_get_dirname(folder);
    if (problem == ENOENT && strcmp(parent, folder) != 0)
        return is_full(parent);
    return problem == ENOSPC || problem == EDQUOT || problem == EFBIG;
}

const char *sb_disk_full_folder(void)
{
    const char *const folders[] = {g_get_tmp_dir(), g_getenv("SOLVEBENCH_CACHE"),
                                   g_getenv("POCL_CACHE_DIR"), g_get_user_cache_dir()};
    for (size_t i = 0; i < SB_COUNT(folders); i++)
        if (folders[i] != NULL && folders[i][0] != '\0' && is_full(folders[i]))
            return folders[i];
    return NULL;
}
