/* Writing a job's program. */
#include "device/embedded.h"
#include "device/session.h"
#include "kit/codegen.h"
#include "kit/host.h"

/* In the units of sb_graph_weight. A graph above the first is compiled once and called. One above
 * the second, or that would take its program above the limit, is interpreted. A GPU's limit is
 * lower because its assembler compiles a function again for every kernel that calls it. */
enum { LARGEST_INLINED = 600, LARGEST_COMPILED = 4000, CPU_LIMIT = 8000, GPU_LIMIT = 3000 };

static bool holds_file(const GString *text, const char *name)
{
    g_autofree char *start = g_strdup_printf("#line 1 \"%s\"\n", name);
    return strstr(text->str, start) != NULL;
}

/* The run-time compilers have no files, so `#include "NAME"` is expanded here. NAME is relative to
 * the file's folder. A file is pasted once, at its first mention, so an include is never within
 * an #if. */
static void append_file(sb_job *job, GString *out, const char *name)
{
    const sb_embedded *file = sb_embedded_files;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    if (!file->name) {
        sb_job_fail(job, SB_ERR_FAILED, "the kernel file %s is not built in", name);
        return;
    }
    g_string_append_printf(out, "#line 1 \"%s\"\n", name);

    g_autofree char *folder = g_path_get_dirname(name);
    g_auto(GStrv) lines = g_strsplit(file->text, "\n", -1);
    for (unsigned i = 0; lines[i]; i++) {
        char wanted[64];
        if (sscanf(lines[i], "#include \"%63[^\"]", wanted) != 1) {
            g_string_append_printf(out, "%s\n", lines[i]);
            continue;
        }
        g_autofree char *relative = g_build_filename(folder, wanted, NULL);
        g_autofree char *path = g_canonicalize_filename(relative, "/");
        if (!holds_file(out, path + 1))
            append_file(job, out, path + 1);
        g_string_append_printf(out, "#line %u \"%s\"\n", i + 2, name);
    }
    g_string_append(out, "#line 1 \"generated\"\n");
}

void sb_job_include(sb_job *job, const char *file)
{
    if (!holds_file(job->source, file))
        append_file(job, job->source, file);
}

void sb_job_instantiate(sb_job *job, const char *file)
{
    append_file(job, job->source, file);
}

void sb_job_define(sb_job *job, const char *name, int64_t value)
{
    g_string_append_printf(job->source, "#define %s %" G_GINT64_FORMAT "\n", name, value);
}

void sb_job_define_scalar(sb_job *job, const char *name, double value)
{
    g_string_append_printf(job->source, "#define %s LIT(", name);
    sb_codegen_literal(job->source, value, job->spec->precision);
    g_string_append(job->source, ")\n");
}

/* A GPU has no instruction for a quotient or a root, and inlines its maths library, whose argument
 * reduction branches. The surcharges follow the time that ptxas takes. */
static size_t gpu_surcharge(const sb_node *node)
{
    if (node->op == SB_OP_DIV || node->op == SB_OP_SQRT ||
        (node->op == SB_OP_POWN && node->value < 0))
        return 11;
    if (node->op == SB_OP_POW || node->op == SB_OP_ATAN2 ||
        (node->op >= SB_OP_SIN && node->op <= SB_OP_TAN))
        return 36;
    return node->op >= SB_OP_EXP && node->op <= SB_OP_TANH ? 12 : 0;
}

static size_t compile_weight(const sb_job *job, const sb_graph *graph)
{
    size_t weight = sb_graph_weight(graph);
    g_autofree bool *needed = sb_graph_needed(graph);
    for (uint32_t i = 0; !job->traits->host_processor && i < graph->node_count; i++)
        weight += needed[i] ? gpu_surcharge(&graph->nodes[i]) : 0;
    return weight;
}

static void open_function(sb_job *job, const char *qualifier, const char *name)
{
    g_string_append_printf(
        job->source, "%s void %s(TAPE tape, const real *RESTRICT in, real *RESTRICT out)\n{\n",
        qualifier, name);
}

void sb_job_graph_as(sb_job *job, const char *name, const sb_graph *graph, bool tape)
{
    GArray *words = job->tape_words;
    if (tape) {
        g_autoptr(sb_tape) steps = sb_tape_new(graph);
        if (!job->interpreted)
            sb_job_include(job, "tape.h");
        job->interpreted = true;
        open_function(job, "OUTLINED", name);
        g_string_append_printf(
            job->source, "    real slots[%u];\n    tape_run(tape + %u, %u, in, out, slots);\n",
            steps->slot_count, words->len, steps->step_count);
        sb_tape_encode(steps, job->spec->precision, words);
    } else {
        const size_t weight = sb_graph_weight(graph);
        job->compiled_weight += compile_weight(job, graph);
        open_function(job, weight > LARGEST_INLINED ? "OUTLINED" : "FUNCTION", name);
        sb_spelling spelling = sb_lane_spelling;
        spelling.lean = !job->traits->host_processor;
        sb_codegen_body(job->source, graph, &spelling, job->spec->precision);
    }
    g_string_append(job->source, "}\n");
    sb_job_metric(job, "tape", job->interpreted);
}

static bool compiles_quickly(const sb_job *job, const sb_graph *graph)
{
    const size_t weight = compile_weight(job, graph);
    const size_t limit = job->traits->host_processor ? CPU_LIMIT : GPU_LIMIT;
    if (weight > LARGEST_COMPILED || job->compiled_weight + weight > limit)
        return false;
    if (job->traits->most_live_values == 0)
        return true;
    g_autoptr(sb_tape) tape = sb_tape_new(graph);
    return tape->slot_count <= job->traits->most_live_values;
}

bool sb_job_graph(sb_job *job, const char *name, const sb_graph *graph)
{
    if (!graph) {
        sb_job_fail(job, SB_ERR_FAILED, "the case has no graph for %s", name);
        return false;
    }
    const bool tape = !compiles_quickly(job, graph);
    sb_job_graph_as(job, name, graph, tape);
    return tape;
}

char *sb_job_program_text(sb_job *job)
{
    GString *text = g_string_new(NULL);
    g_string_append_printf(
        text, "#define F64 %d\n#define LANES %u\n#define ON_CPU %d\n#define STRICT %d\n",
        job->spec->precision == SB_F64, job->lanes, job->traits->kind == SB_KIND_CPU, job->strict);
    if (job->traits->kind == SB_KIND_CPU)
        g_string_append_printf(text, "#define VECTOR_LIBM %d\n", sb_host_vector_libm());
    for (const char *const *file = sb_this_platform.prelude; *file; file++)
        append_file(job, text, *file);
    g_string_append(text, job->source->str);
    return g_string_free(text, FALSE);
}
