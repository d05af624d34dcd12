#include "cli/flags.h"

/* A flag such as --matrix, with the file that the user gave it. */
typedef struct wanted_export {
    const sb_family *family;
    const sb_export *export;
    char *path;
} wanted_export;

static void free_export(void *memory)
{
    g_free(((wanted_export *)memory)->path);
    g_free(memory);
}

static GPtrArray *offer_exports(GArray *entries)
{
    GPtrArray *exports = g_ptr_array_new_with_free_func(free_export);
    for (size_t i = 0; sb_families[i] != NULL; i++) {
        for (const sb_export *export = sb_families[i]->exports; export && export->flag; export ++) {
            wanted_export *wanted = g_new(wanted_export, 1);
            *wanted = (wanted_export){sb_families[i], export, NULL};
            g_ptr_array_add(exports, wanted);
            GOptionEntry entry = {export->flag,    0,     0, G_OPTION_ARG_FILENAME, &wanted->path,
                                  export->summary, "FILE"};
            g_array_append_val(entries, entry);
        }
    }
    return exports;
}

static sb_status deliver(sb_entry *entry, const GPtrArray *exports, sb_error *err)
{
    const sb_verdict *verdict = &entry->verdict;
    if (!sb_entry_alive(entry)) {
        if (entry->failure == SB_ERR_INPUT || verdict->outcome == SB_UNSUPPORTED)
            return sb_fail(err, SB_ERR_INPUT, "%s", verdict->message);
        return sb_fail(err, SB_ERR_FAILED, "%s: %s", sb_outcome_name(verdict->outcome),
                       verdict->message);
    }
    sb_answer answer = sb_entry_answer(entry);
    for (guint i = 0; i < exports->len; i++) {
        const wanted_export *wanted = exports->pdata[i];
        if (wanted->path != NULL)
            SB_TRY(wanted->export->write(entry->workload, &answer, wanted->path, err));
    }
    SB_TRY(entry->group->problem->family->print(entry->workload, &answer, stdout, err));
    fflush(stdout);
    if (verdict->outcome == SB_UNSOLVED)
        return sb_fail(err, SB_ERR_FAILED, "unsolved: %s", verdict->message);
    if (verdict->outcome == SB_INCONCLUSIVE)
        sb_notice("inconclusive: %s", verdict->message);
    return SB_OK;
}

static sb_status solve(const sb_command *command, char **argv, sb_error *err)
{
    g_autoptr(GArray) own = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    g_autoptr(GPtrArray) exports = offer_exports(own);
    g_auto(sb_flags) flags = {0};
    SB_TRY(sb_flags_parse(command, SB_FLAGS_CASE | SB_FLAGS_INPUT | SB_FLAGS_LIMITS,
                          (const void *)own->data, argv, &flags, err));
    sb_selection *selection = &flags.plan.flags;
    if (selection->what == NULL || selection->what[1] != NULL ||
        sb_family_find(selection->what[0]) != NULL)
        return sb_fail(err, SB_ERR_INPUT,
                       "solve takes one problem or file; see 'solvebench list problems'");
    if (selection->backends == NULL)
        selection->backends = sb_split_list("openmp");
    flags.plan.solving = true;
    g_autoptr(sb_plan) plan = NULL;
    SB_TRY(sb_plan_make(&flags.plan, &plan, err));
    const sb_group *group = plan->groups->pdata[0];
    if (plan->groups->len > 1 || group->cases->len > 1)
        return sb_fail(err, SB_ERR_INPUT, "solve takes one value for each flag; run takes lists");
    for (guint i = 0; i < exports->len; i++) {
        const wanted_export *wanted = exports->pdata[i];
        if (wanted->path != NULL && wanted->family != group->problem->family)
            return sb_fail(err, SB_ERR_INPUT, "--%s is for %s problems", wanted->export->flag,
                           wanted->family->name);
    }

    flags.policy.samples = 1;
    flags.policy.cold = true;
    flags.policy.untimed = true;
    flags.policy.roofline = false;
    g_autoptr(sb_contest) contest = sb_contest_new(group);
    sb_measure(contest, &flags.policy);
    return deliver(contest->entries->pdata[0], exports, err);
}

static int solve_main(const sb_command *command, char **argv)
{
    sb_error err;
    return sb_command_exit(solve(command, argv, &err), &err);
}

const sb_command sb_solve_command = {"solve", "WHAT", "Print one problem's verified answers as CSV",
                                     solve_main};
