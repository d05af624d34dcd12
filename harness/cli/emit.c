#include "cli/flags.h"
#include "run/wire.h"

static sb_status emit_entry(const sb_entry *entry, const char *arch, double limit_s, sb_error *err)
{
    if (!sb_entry_alive(entry))
        return sb_fail(err, SB_ERR_INPUT, "%s", entry->verdict.message);
    sb_plugin *plugin = entry->planned->plugin;
    SB_TRY(sb_plugin_load(plugin, err));
    sb_fds fds;
    GVariant *packed = sb_wire_pack(&entry->spec, &fds);
    sb_worker_post(plugin->worker, SB_CALL_EMIT, 0, g_variant_new("(v^ay)", packed, arch), &fds);
    g_auto(sb_reply) reply = {0};
    if (!sb_plugin_await(plugin, limit_s, NULL, &reply))
        return sb_fail(err, reply.status, "%s: %s", entry->planned->name, reply.err.message);
    fputs(reply.printed, stdout);
    return SB_OK;
}

static sb_status emit(const sb_command *command, char **argv, sb_error *err)
{
    g_autofree char *arch = NULL;
    const GOptionEntry own[] = {{"compile", 0, 0, G_OPTION_ARG_FILENAME, &arch,
                                 "Compile for an architecture, such as sm_90 or gfx90a", "ARCH"},
                                G_OPTION_ENTRY_NULL};
    g_auto(sb_flags) flags = {0};
    SB_TRY(sb_flags_parse(command, SB_FLAGS_CASE | SB_FLAGS_INPUT | SB_FLAGS_LIMITS, own, argv,
                          &flags, err));
    if (flags.plan.flags.what == NULL || flags.plan.flags.backends == NULL)
        return sb_fail(err, SB_ERR_INPUT, "emit needs a problem and a --backend");
    flags.plan.no_device = true;
    g_autoptr(sb_plan) plan = NULL;
    SB_TRY(sb_plan_make(&flags.plan, &plan, err));
    for (guint i = 0; i < plan->groups->len; i++) {
        g_autoptr(sb_contest) contest = sb_contest_new(plan->groups->pdata[i]);
        for (guint j = 0; j < contest->entries->len; j++) {
            const sb_entry *entry = contest->entries->pdata[j];
            if (plan->groups->len > 1 || contest->entries->len > 1)
                printf("// %s\n", entry->planned->name);
            SB_TRY(
                emit_entry(entry, arch != NULL ? arch : "", flags.policy.compile_timeout_s, err));
        }
    }
    return SB_OK;
}

static int emit_main(const sb_command *command, char **argv)
{
    sb_error err;
    return sb_command_exit(emit(command, argv, &err), &err);
}

const sb_command sb_emit_command = {
    "emit", "WHAT...", "Print or compile a backend's kernels, with no device", emit_main};
