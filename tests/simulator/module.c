/* Loads an image: has translate.py turn its PTX into a program, keeps that in the cache, and reads
 * it. That script describes the program's lines. */
#include "machine.h"

#include <glib/gstdio.h>
#include <stdio.h>
#include <unistd.h>

char *sim_run_translator(const char *script, const char *argument)
{
    static const char bytecode[] = "pycache_prefix=" SIM_BUILD;
    g_autofree char *path = g_build_filename(SIM_SOURCE, script, NULL);
    const char *argv[] = {SIM_PYTHON, "-ESs", "-X", bytecode, path, argument, NULL};
    g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "LD_PRELOAD");
    g_autofree char *printed = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, (char **)argv, environment, 0, NULL, NULL, &printed, NULL, &status,
                      NULL))
        return NULL;
    return status == 0 ? g_steal_pointer(&printed) : NULL;
}

unsigned sim_translator_hash(const char *script)
{
    g_autofree char *path = g_build_filename(SIM_SOURCE, script, NULL);
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_str_hash(text) : 0;
}

/* A program is kept under its PTX and the text of the translator. */
static char *program_path(const char *ptx)
{
    static const char *const scripts[] = {"translate.py", "ptx.py", "opcodes.py", "lower.py",
                                          "layout.py"};
    unsigned version = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++)
        version += sim_translator_hash(scripts[i]);
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA1, ptx, -1);
    return g_strdup_printf("%s/%s-%08x", g_getenv("SOLVEBENCH_CACHE"), key, version);
}

static char *program_for(const char *ptx)
{
    g_autofree char *kept = program_path(ptx);
    char *program = NULL;
    if (g_file_get_contents(kept, &program, NULL, NULL) && g_str_has_suffix(program, "\nend\n"))
        return program;
    g_clear_pointer(&program, g_free);
    g_autofree char *input = NULL;
    const int file = g_file_open_tmp("simulated-XXXXXX.ptx", &input, NULL);
    if (file < 0)
        return NULL;
    if (write(file, ptx, strlen(ptx)) == (ssize_t)strlen(ptx))
        program = sim_run_translator("translate.py", input);
    close(file);
    g_unlink(input);
    if (program && g_mkdir_with_parents(g_getenv("SOLVEBENCH_CACHE"), 0700) == 0)
        g_file_set_contents_full(kept, program, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
    return program;
}

static void run_unknown(sim_warp *warp, const sim_instruction *in)
{
    sim_fault(warp, sim_first_lane(warp->active), SIM_LAUNCH_FAILED, "unknown instruction %s",
              in->operation->name);
}

static const sim_operation *find_operation(sim_module *module, const char *name)
{
    static GHashTable *known;
    if (!known) {
        const sim_operation *const tables[] = {sim_arithmetic, sim_accesses, sim_controls};
        known = g_hash_table_new(g_str_hash, g_str_equal);
        for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
            for (const sim_operation *row = tables[i]; row->name; row++)
                g_hash_table_insert(known, (char *)row->name, (void *)row);
    }
    sim_operation *operation = g_hash_table_lookup(known, name);
    if (!operation) {
        operation = g_new(sim_operation, 1);
        *operation = (sim_operation){.name = g_intern_string(name), .run = run_unknown};
        g_ptr_array_add(module->unknown, operation);
    }
    return operation;
}

static uint64_t number(char **line)
{
    return strtoull(strsep(line, " "), NULL, 10);
}

static void read_instruction(sim_module *module, const char *name, char *line)
{
    sim_instruction in = {find_operation(module, name), (int64_t)number(&line), 0, {0}};
    while (line && in.count < SIM_MOST_OPERANDS)
        in.operands[in.count++] = (uint32_t)number(&line);
    g_array_append_val(module->code, in);
}

static void read_variable(sim_module *module, char *line)
{
    sim_region *variable = g_new0(sim_region, 1);
    variable->space = (sim_space)number(&line);
    variable->bytes = number(&line);
    variable->name = g_strdup(strsep(&line, " "));
    if (variable->space != SIM_PRIVATE)
        variable->data = g_malloc0(variable->bytes);
    for (size_t i = 0; line && variable->data && i < variable->bytes; i++)
        variable->data[i] = (uint8_t)number(&line);
    g_ptr_array_add(module->variables, variable);
}

static void read_kernel(sim_module *module, char *line)
{
    sim_kernel *kernel = g_new0(sim_kernel, 1);
    kernel->module = module;
    kernel->name = g_strdup(strsep(&line, " "));
    kernel->entry = (uint32_t)number(&line);
    kernel->needs.largest_group = (unsigned)number(&line);
    kernel->parameter_count = (uint32_t)number(&line);
    g_assert(kernel->parameter_count <= SIM_MOST_PARAMETERS);
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        kernel->parameters[i].slot = (uint32_t)number(&line);
        kernel->parameters[i].bytes = (uint32_t)number(&line);
    }
    kernel->variables = g_ptr_array_new();
    while (line) {
        sim_region *variable = module->variables->pdata[number(&line)];
        g_ptr_array_add(kernel->variables, variable);
        kernel->needs.shared_bytes += variable->space == SIM_SHARED ? variable->bytes : 0;
        kernel->needs.frame_bytes += variable->space == SIM_PRIVATE ? variable->bytes : 0;
    }
    g_ptr_array_add(module->kernels, kernel);
}

static void free_kernel(void *memory)
{
    sim_kernel *kernel = memory;
    if (sim_asked("SIMULATE_TRAFFIC"))
        sim_print_counts(kernel);
    g_free(kernel->name);
    g_ptr_array_unref(kernel->variables);
    g_free(kernel);
}

static sim_module *read_program(char *program)
{
    sim_module *module = g_new0(sim_module, 1);
    module->code = g_array_new(FALSE, FALSE, sizeof(sim_instruction));
    module->constants = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    module->variables = g_ptr_array_new_with_free_func(sim_region_free);
    module->kernels = g_ptr_array_new_with_free_func(free_kernel);
    module->unknown = g_ptr_array_new_with_free_func(g_free);
    for (;;) {
        char *line = strsep(&program, "\n");
        const char *word = strsep(&line, " ");
        if (strcmp(word, "end") == 0)
            return module;
        if (strcmp(word, "slots") == 0) {
            module->slot_count = (uint32_t)number(&line);
            while (line)
                g_array_append_vals(module->constants, &(uint64_t){number(&line)}, 1);
        } else if (strcmp(word, "variable") == 0) {
            read_variable(module, line);
        } else if (strcmp(word, "kernel") == 0) {
            read_kernel(module, line);
        } else {
            read_instruction(module, word, line);
        }
    }
}

/* The real compiler knows better than the PTX, since it has allocated the registers. */
static void read_needs(const sim_module *module, char *lines)
{
    while (lines) {
        char *line = strsep(&lines, "\n");
        sim_kernel *kernel = sim_module_kernel(module, strsep(&line, " "));
        if (kernel) {
            kernel->needs.registers = (unsigned)number(&line);
            kernel->needs.frame_bytes = number(&line);
        }
    }
}

/* Machine code runs on its own architecture, and NVIDIA's on later ones of the same generation.
 * PTX runs on any later one. */
static bool runs_on(const sim_card *card, const char *arch, bool machine_code)
{
    if (!card->nvidia) {
        const size_t length = strcspn(card->arch, ":");
        return strcspn(arch, ":\n") == length && strncmp(arch, card->arch, length) == 0;
    }
    const long capability = g_str_has_prefix(arch, "sm_") ? strtol(arch + 3, NULL, 10) : G_MAXINT;
    return capability <= card->capability &&
           (!machine_code || capability / 10 == card->capability / 10);
}

sim_status sim_module_load(const sim_card *card, const char *image, sim_module **module)
{
    SIM_TRY(sim.fault);
    const bool machine_code = g_str_has_prefix(image, SIM_IMAGE_HEADING);
    const char *before_arch = machine_code ? SIM_IMAGE_HEADING : ".target ";
    const char *arch = strstr(image, before_arch);
    const char *ptx = machine_code ? strstr(image, "\n\n") : image;
    if (!arch || !ptx)
        return sim_refuse(SIM_INVALID_IMAGE, "this code was not compiled under the simulator");
    arch += strlen(before_arch);
    if (!runs_on(card, arch, machine_code))
        return sim_refuse(SIM_WRONG_ARCHITECTURE, "code for %.*s does not run on %s",
                          (int)strcspn(arch, "\n"), arch, card->arch);
    g_autofree char *program = program_for(ptx);
    if (!program)
        return sim_refuse(SIM_INVALID_IMAGE, "the PTX could not be translated");
    *module = read_program(program);
    (*module)->warp = (unsigned)card->warp;
    g_autofree char *needs = machine_code ? g_strndup(arch, (size_t)(ptx - arch)) : NULL;
    read_needs(*module, needs);
    sim.live++;
    return SIM_OK;
}

void sim_module_free(sim_module *module)
{
    g_ptr_array_unref(module->kernels);
    g_ptr_array_unref(module->variables);
    g_ptr_array_unref(module->unknown);
    g_array_unref(module->code);
    g_array_unref(module->constants);
    for (size_t i = 0; i < SIM_MOST_WARPS; i++)
        g_aligned_free(module->slots[i]);
    g_free(module);
    sim.live--;
}

sim_kernel *sim_module_kernel(const sim_module *module, const char *name)
{
    for (guint i = 0; i < module->kernels->len; i++) {
        sim_kernel *kernel = module->kernels->pdata[i];
        if (strcmp(kernel->name, name) == 0)
            return kernel;
    }
    return NULL;
}

const sim_needs *sim_kernel_needs(const sim_kernel *kernel)
{
    return &kernel->needs;
}
