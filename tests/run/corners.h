/* Runs the spoiled backend, which spoiled.c describes. */
#ifndef SB_TESTS_RUN_CORNERS_H
#define SB_TESTS_RUN_CORNERS_H

#include "support/support.h"

/* A case of each family whose run takes well over the 100 us for which `idles` spins. */
static const char *const cases[] = {"wood --size 4096", "vdp --size 1024", "square --size 2^16",
                                    "uniform --size 96", "rosenbrock --size 4096"};

#define LONG_CASE "uniform --size 512"

static inline const ran *spoiled(const char *spoil, const char *command, const char *arguments)
{
    return shell("SPOIL=%s OMP_NUM_THREADS=1 solvebench %s --backend %s %s", spoil, command,
                 build_path("tests/run/spoiled.so"), arguments);
}

static inline const char *run_spoiled(const char *spoil, const char *arguments)
{
    const char *folder = scratch_path("run");
    const char *roofs = strstr(spoil, "roofs") != NULL ? "" : "--no-roofline";
    const ran *result =
        spoiled(spoil, "run", text_of("%s --samples 4 %s --out %s", arguments, roofs, folder));
    if (result->status > 1)
        assert_exit(result, 1);
    return folder;
}

/* Returns results.csv. `statuses` are those allowed, and `cause` is a part of the message. */
static inline const char *expect(const char *spoil, const char *arguments, const char *statuses,
                                 const char *cause)
{
    const char *csv = folder_text(run_spoiled(spoil, arguments), "results.csv");
    const char *status = csv_cell(csv, 0, "status");
    const char *message = csv_cell(csv, 0, "message");
    if (strstr(statuses, status) == NULL || strstr(message, cause) == NULL)
        fail_msg("%s on %s is %s: %s", spoil, arguments, status, message);
    return csv;
}

#endif
