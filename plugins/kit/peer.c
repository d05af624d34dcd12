#include "kit/peer.h"

#include "kit/codegen.h"
#include "kit/host.h"

struct sb_peer_code {
    sb_host_library *library;
};

static const char preamble[] = "typedef int mask;\n"
                               "#define splat(x) (x)\n"
                               "#define INFINITY __builtin_inff()\n"
                               "#define NAN __builtin_nanf(\"\")\n"
                               "#define lt(a, b) ((a) < (b))\n"
                               "#define le(a, b) ((a) <= (b))\n"
                               "#define eq(a, b) ((a) == (b))\n"
                               "#define where(m, a, b) ((m) ? (a) : (b))\n"
                               "#define r_gate(a, b) ((a) == 0 ? 0 : (a) * (b))\n"
                               "#define r_fmin(a, b) ((a) < (b) || (b) != (b) ? (a) : (b))\n"
                               "#define r_fmax(a, b) ((a) > (b) || (b) != (b) ? (a) : (b))\n"
                               "#define r_abs r_fabs\n";

sb_status sb_peer_open(const sb_host *host, const char *selector, const char *library,
                       void **device, sb_error *err)
{
    const sb_status status = sb_host_select(host, selector, err);
    if (status != SB_OK)
        return status;
    if (library)
        host->fact(host, "library", library);
    /* A peer that compiles nothing needs no compiler, and one that does finds out in `create`. */
    sb_error ignored;
    (void)sb_host_report_compiler(host, &ignored);
    *device = (void *)host;
    return SB_OK;
}

void sb_peer_close(void *device)
{
    (void)device;
}

static void write_preamble(GString *source, sb_type precision)
{
    static const char *const functions[] = {"fabs", "sqrt", "exp",  "expm1", "log", "sin",
                                            "cos",  "tan",  "atan", "tanh",  "pow", "atan2"};
    g_string_append_printf(source, "typedef %s real;\n%s", precision == SB_F64 ? "double" : "float",
                           preamble);
    for (size_t i = 0; i < SB_COUNT(functions); i++)
        g_string_append_printf(source, "#define r_%s __builtin_%s%s\n", functions[i], functions[i],
                               precision == SB_F64 ? "" : "f");
}

sb_status sb_peer_compile(const sb_graph *const *graphs, size_t count, sb_type precision,
                          sb_peer_function **functions, sb_peer_code **code, sb_error *err)
{
    g_autoptr(GString) source = g_string_new(NULL);
    write_preamble(source, precision);
    for (size_t i = 0; i < count; i++) {
        g_string_append_printf(
            source, "void graph%zu(const real *restrict in, real *restrict out)\n{\n", i);
        sb_codegen_body(source, graphs[i], &sb_lane_spelling, precision);
        g_string_append(source, "}\n");
    }

    sb_host_library *library = NULL;
    const sb_status status = sb_host_compile(source->str, false, &library, err);
    if (status != SB_OK)
        return status;
    for (size_t i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("graph%zu", i);
        functions[i] = (sb_peer_function *)sb_host_library_find(library, name);
    }
    *code = g_new(sb_peer_code, 1);
    (*code)->library = library;
    return SB_OK;
}

void sb_peer_code_free(sb_peer_code *code)
{
    if (code)
        sb_host_library_free(code->library);
    g_free(code);
}
