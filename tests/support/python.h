/* For the tests of backends in Python. */
#ifndef SB_TESTS_PYTHON_H
#define SB_TESTS_PYTHON_H

#include "support/support.h"

/* A command that puts a virtual environment with NumPy on PATH. Skips the test if there is none. */
static inline const char *with_numpy(void)
{
    static const ran *made;
    if (made == NULL)
        made = shell("printf %%s \"$(%s pip numpy numpy==2.3.3)\"", source_path("scripts/tools"));
    if (*made->out == '\0') {
        print_message("skipped: NumPy cannot be installed here\n");
        skip();
    }
    return text_of("export PATH='%s/bin':\"$PATH\"", made->out);
}

#define python_shell(format, ...) shell("%s; " format, with_numpy(), __VA_ARGS__)

#endif
