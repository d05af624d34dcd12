/* Backends in Python. The worker of such a backend is the user's interpreter, which loads the
 * server as a library: see plugins/python. */
#ifndef SB_RUN_PYTHON_H
#define SB_RUN_PYTHON_H

#include "base/base.h"

static inline bool sb_is_python(const char *path)
{
    return g_str_has_suffix(path, ".py");
}

/* The command line of the worker of NAME.py, or NULL. The interpreter is that of the virtual
 * environment NAME.venv, if there is one beside the file, and otherwise python3 on PATH. */
GStrv sb_python_command(const char *path, sb_error *err);

#endif
