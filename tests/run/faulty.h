/* The faulty plugin, and a problem that its sound solver finishes at once. */
#ifndef SB_TESTS_RUN_FAULTY_H
#define SB_TESTS_RUN_FAULTY_H

#include "support/support.h"

static inline const char *faulty_backend(void)
{
    return text_of("--backend %s", build_path("tests/run/faulty.so"));
}

static inline const char *circle_problem(void)
{
    return scratch_file("circle.lua", "return nonlinear {\n"
                                      "  parameters = { r = uniform(1, 3) },\n"
                                      "  start = { option('from', 1), 0.5 },\n"
                                      "  residual = function(x, p)\n"
                                      "    return { x[1]^2 + x[2]^2 - p.r^2, x[1] - x[2] } end,\n"
                                      "}\n");
}

#endif
