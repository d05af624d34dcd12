#include "run/python.h"

#include "base/paths.h"

static char *find_interpreter(const char *path)
{
    g_autofree char *stem = g_strndup(path, strlen(path) - strlen(".py"));
    g_autofree char *own = g_strconcat(stem, ".venv/bin/python3", NULL);
    char *found = g_find_program_in_path(own);
    return found != NULL ? found : g_find_program_in_path("python3");
}

GStrv sb_python_command(const char *path, sb_error *err)
{
    char *interpreter = find_interpreter(path);
    if (interpreter == NULL) {
        sb_error_set(err, "there is no python3 on PATH");
        return NULL;
    }
    char *const words[] = {interpreter, sb_data_path("plugins/python/worker.py"),
                           sb_library_path("libsolvebench-worker.so"), g_strdup(path), NULL};
    return g_memdup2(words, sizeof words);
}
