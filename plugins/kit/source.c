/* A graph as a function in plain C, CUDA or OpenCL, and that function compiled for the host. */
#include "kit/codegen.h"
#include "kit/host.h"

#include <math.h>

/* NVRTC has no INFINITY or NAN. */
static void plain_constant(GString *out, const sb_node *node, sb_type precision)
{
    const double value = precision == SB_F32 ? (double)(float)node->value : node->value;
    if (isfinite(value))
        sb_codegen_literal(out, value, precision);
    else
        g_string_append_printf(out, "%d.0f / 0.0f", (value > 0) - (value < 0));
}

/* F is what ends the name of a function. */
#define PLAIN_SPELLING(TYPE, F)                                                                    \
    {                                                                                              \
        .value_type = TYPE, .condition_type = "int", .output = "out[$n] = $a",                     \
        .constant = plain_constant,                                                                \
        .ops = {                                                                                   \
            [SB_OP_INPUT] = "in[$n]",                                                              \
            [SB_OP_ADD] = "$a + $b",                                                               \
            [SB_OP_SUB] = "$a - $b",                                                               \
            [SB_OP_MUL] = "$a * $b",                                                               \
            [SB_OP_DIV] = "$a / $b",                                                               \
            [SB_OP_POW] = "pow" F "($a, $b)",                                                      \
            [SB_OP_ATAN2] = "atan2" F "($a, $b)",                                                  \
            [SB_OP_MIN] = "$a < $b || $b != $b ? $a : $b",                                         \
            [SB_OP_MAX] = "$a > $b || $b != $b ? $a : $b",                                         \
            [SB_OP_LT] = "$a < $b",                                                                \
            [SB_OP_LE] = "$a <= $b",                                                               \
            [SB_OP_EQ] = "$a == $b",                                                               \
            [SB_OP_GATE] = "$a == 0 ? 0 : $a * $b",                                                \
            [SB_OP_NEG] = "-$a",                                                                   \
            [SB_OP_SQR] = "$a * $a",                                                               \
            [SB_OP_SQRT] = "sqrt" F "($a)",                                                        \
            [SB_OP_EXP] = "exp" F "($a)",                                                          \
            [SB_OP_EXPM1] = "expm1" F "($a)",                                                      \
            [SB_OP_LOG] = "log" F "($a)",                                                          \
            [SB_OP_SIN] = "sin" F "($a)",                                                          \
            [SB_OP_COS] = "cos" F "($a)",                                                          \
            [SB_OP_TAN] = "tan" F "($a)",                                                          \
            [SB_OP_ATAN] = "atan" F "($a)",                                                        \
            [SB_OP_TANH] = "tanh" F "($a)",                                                        \
            [SB_OP_ABS] = "fabs" F "($a)",                                                         \
            [SB_OP_KINK] = "0",                                                                    \
            [SB_OP_WHERE] = "$a ? $b : $c",                                                        \
        },                                                                                         \
    }

/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
static const sb_spelling in_doubles = PLAIN_SPELLING("double", "");
static const sb_spelling in_floats = PLAIN_SPELLING("float", "f");
static const sb_spelling in_opencl_floats = PLAIN_SPELLING("float", "");
/* NOLINTEND(bugprone-suspicious-missing-comma) */

static void write_function(GString *out, const sb_graph *graph, const char *name,
                           sb_kit_language language, sb_type precision)
{
    const sb_spelling *floats = language == SB_KIT_OPENCL ? &in_opencl_floats : &in_floats;
    const sb_spelling *spelling = precision == SB_F64 ? &in_doubles : floats;
    g_string_append_printf(out, "void %s(const %s *__restrict in, %s *__restrict out)\n{\n", name,
                           spelling->value_type, spelling->value_type);
    sb_codegen_body(out, graph, spelling, precision);
    g_string_append(out, "}\n");
}

const char *sb_kit_source(sb_kit_job *job, const sb_graph *graph, const char *name,
                          sb_kit_language language)
{
    static const char *const openings[] = {
        [SB_KIT_C] = "#include <math.h>\nstatic inline ",
        [SB_KIT_CXX] = "#include <math.h>\nstatic inline ",
        [SB_KIT_CUDA] = "static __device__ inline ",
        [SB_KIT_OPENCL] = "",
    };
    g_autoptr(GString) source = g_string_new(openings[language]);
    write_function(source, graph, name, language, job->spec->precision);
    return sb_kit_format(job, "%s", source->str);
}

static void free_library(void *library)
{
    sb_host_library_free(library);
}

sb_status sb_kit_compile(sb_kit_job *job, const sb_graph *const *graphs, size_t count,
                         sb_kit_function **functions, sb_error *err)
{
    g_autoptr(GString) source = g_string_new("#include <math.h>\n");
    for (size_t i = 0; i < count; i++)
        write_function(source, graphs[i], sb_kit_format(job, "graph%zu", i), SB_KIT_C,
                       job->spec->precision);
    sb_host_library *library = NULL;
    const sb_status status = sb_host_compile(source->str, false, &library, err);
    if (status != SB_OK)
        return status;
    sb_kit_defer(job, free_library, library);
    for (size_t i = 0; i < count; i++)
        functions[i] =
            (sb_kit_function *)sb_host_library_find(library, sb_kit_format(job, "graph%zu", i));
    return SB_OK;
}

sb_status sb_kit_build(sb_kit_job *job, sb_kit_language language, const char *source,
                       const char *flags, const char *name, sb_kit_entry **entry, sb_error *err)
{
    if (language != SB_KIT_C && language != SB_KIT_CXX)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "the kit compiles only C and C++");
    sb_host_library *library = NULL;
    const sb_status status =
        sb_host_build(source, language == SB_KIT_CXX, flags != NULL ? flags : "", &library, err);
    if (status != SB_OK)
        return status;
    sb_kit_defer(job, free_library, library);
    *entry = sb_host_library_find(library, name);
    return *entry != NULL ? SB_OK : sb_fail(err, SB_ERR_FAILED, "the source exports no %s", name);
}

const sb_graph *sb_kit_block(sb_kit_job *job, const sb_graph *graph, uint32_t first, uint32_t rows,
                             uint32_t row_step, uint32_t cols, uint32_t col_step)
{
    sb_graph *block = g_malloc(sizeof *block + (size_t)rows * cols * sizeof(uint32_t));
    sb_kit_defer(job, g_free, block);
    uint32_t *outputs = (uint32_t *)(block + 1);
    for (uint32_t r = 0; r < rows; r++)
        for (uint32_t c = 0; c < cols; c++)
            outputs[r * cols + c] = graph->outputs[first + r * row_step + c * col_step];
    *block = *graph;
    block->outputs = outputs;
    block->output_count = rows * cols;
    return block;
}
