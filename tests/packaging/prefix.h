/* An installed copy of the build, as users have it. */
#ifndef SB_TESTS_PREFIX_H
#define SB_TESTS_PREFIX_H

#include "support/support.h"

static const char *prefix;

/* A group's set-up. The prefix is moved afterwards, so that no path from the build can be what
 * makes it work. */
static inline int install(void **state)
{
    (void)state;
    g_unsetenv("LD_LIBRARY_PATH"); /* Meson points it at the build folder's kit. */
    const char *staged = scratch_path("staged");
    prefix = scratch_path("moved");
    assert_exit(shell("meson install -C %s --no-rebuild --destdir %s && "
                      "mv \"$(dirname \"$(find %s -type d -name bin)\")\" %s",
                      build_path(""), staged, staged, prefix),
                0);
    return 0;
}

/* Commands that put the prefix on the paths, and go to an empty folder. */
static inline const char *in_prefix(void)
{
    return text_of("export PATH=%s/bin:$PATH PKG_CONFIG_PATH=%s/lib/pkgconfig; cd %s; set -e",
                   prefix, prefix, scratch_path(""));
}

#endif
