#include "run/conformance.h"

#include "base/text.h"
#include "run/roster.h"

/* With the warm-up before them and the audit after, enough to show what survives between runs. */
enum { RUNS = 2 };

typedef struct examiner {
    const sb_selection *flags;
    sb_finding_sink *sink;
    void *context;
    GHashTable *exercised; /* The claims, as family/method/precision, that some trial ran. */
} examiner;

void sb_finding_free(void *memory)
{
    sb_finding *finding = memory;
    g_free(finding->name);
    g_free(finding->message);
    g_free(finding);
}

static void report(const examiner *self, const char *claim, const char *trial, sb_finding_kind kind,
                   const char *message, double seconds)
{
    sb_finding finding = {g_strjoin("/", claim, trial, NULL), kind, g_strdup(message), seconds};
    self->sink(g_memdup2(&finding, sizeof finding), self->context);
}

static bool wanted(char *const *list, const char *name)
{
    const char *const *names = (const char *const *)list;
    return list == NULL || g_strv_contains(names, name) || g_strv_contains(names, "all");
}

static char *claim_name(const sb_method *method, sb_type precision)
{
    return g_strjoin("/", method->family, method->name, sb_type_name(precision), NULL);
}

static sb_finding_kind judge(const sb_entry *entry, GString *message)
{
    const sb_verdict *verdict = &entry->verdict;
    double least = entry->group->trial->least_solved;
    if (verdict->outcome != SB_PASS)
        g_string_printf(message, "%s: %s", sb_outcome_name(verdict->outcome), verdict->message);
    if (sb_outcome_fails(verdict->outcome))
        return SB_FINDING_FAIL;
    if (verdict->solved < least || (verdict->outcome == SB_UNSOLVED && least >= 1)) {
        g_string_append_printf(message, "; it must solve %.4g%%", 100 * least);
        return SB_FINDING_FAIL;
    }
    if (verdict->outcome == SB_UNSUPPORTED || verdict->outcome == SB_INCONCLUSIVE)
        return SB_FINDING_SKIP;
    if (entry->answers > 1 && !(entry->planned->claim->flags & SB_METHOD_VARIES)) {
        g_string_assign(message, "repeated runs gave different answers, and the method does not "
                                 "declare SB_METHOD_VARIES");
        return SB_FINDING_FAIL;
    }
    g_string_truncate(message, 0);
    return SB_FINDING_PASS;
}

static void examine_group(const examiner *self, const sb_group *group, const sb_policy *policy)
{
    double start_s = sb_clock_s();
    g_autoptr(sb_contest) contest = sb_contest_new(group);
    sb_measure(contest, policy);
    double each_s = (sb_clock_s() - start_s) / contest->entries->len;
    for (guint i = 0; i < contest->entries->len; i++) {
        const sb_entry *entry = contest->entries->pdata[i];
        const sb_method *method = entry->planned->claim;
        if (method == NULL || (method->precisions & group->request.precision) == 0)
            continue;
        const char *feature = group->problem->problem.feature;
        if (feature != NULL &&
            !g_strv_contains(sb_plugin_features(entry->planned->plugin, method), feature))
            continue;
        g_autofree char *claim = claim_name(method, group->request.precision);
        g_autoptr(GString) message = g_string_new("");
        sb_finding_kind kind = judge(entry, message);
        report(self, claim, group->trial->name, kind, message->str, each_s);
        /* An empty batch, or one that need not be solved, shows nothing of a method. */
        if (kind == SB_FINDING_FAIL ||
            (kind == SB_FINDING_PASS && group->request.size > 0 && group->trial->least_solved > 0))
            g_hash_table_add(self->exercised, g_steal_pointer(&claim));
    }
}

static void add_trials(GPtrArray *rows, const sb_family *family)
{
    for (const sb_trial *trial = family->trials; trial != NULL && trial->name != NULL; trial++) {
        g_autofree char *size = g_strdup_printf("%" PRIu64, trial->size);
        sb_selection row = {
            .what = sb_split_list(trial->problem),
            .methods = sb_split_list("all"),
            .precisions = sb_split_list("f64 f32"),
            .sizes = sb_split_list(size),
            .options = trial->options != NULL ? g_strsplit(trial->options, ";", -1) : NULL,
            .trial = trial,
        };
        g_ptr_array_add(rows, g_memdup2(&row, sizeof row));
    }
}

static sb_status run_trials(const examiner *self, const sb_plan_spec *spec, const GPtrArray *rows,
                            const sb_policy *policy, sb_error *err)
{
    sb_plan_spec trials = *spec;
    trials.flags.what = NULL;
    trials.rows = rows;
    g_autoptr(sb_plan) plan = NULL;
    SB_TRY(sb_plan_make(&trials, &plan, err));
    sb_policy repeated = *policy;
    repeated.samples = RUNS;
    repeated.untimed = true;
    repeated.roofline = false;
    for (guint i = 0; i < plan->groups->len; i++)
        examine_group(self, plan->groups->pdata[i], &repeated);
    return SB_OK;
}

/* Declining every trial, or claiming a family that has none, is no way to pass. */
static void examine_claims(const examiner *self, const sb_plugin *plugin)
{
    static const sb_type precisions[] = {SB_F64, SB_F32};
    size_t claims = 0;
    for (guint i = 0; i < plugin->methods->len; i++) {
        const sb_method *method = &g_array_index(plugin->methods, sb_method, i);
        for (size_t p = 0; p < SB_COUNT(precisions); p++) {
            g_autofree char *claim = claim_name(method, precisions[p]);
            bool exercised = g_hash_table_contains(self->exercised, claim);
            if (!exercised && (!(method->precisions & precisions[p]) ||
                               !wanted(self->flags->what, method->family) ||
                               !wanted(self->flags->methods, method->name) ||
                               !wanted(self->flags->precisions, sb_type_name(precisions[p]))))
                continue;
            claims++;
            if (!exercised)
                report(self, claim, "claim", SB_FINDING_FAIL, "claimed, but it solved no trial", 0);
        }
    }
    if (claims == 0)
        report(self, plugin->name, "claim", SB_FINDING_FAIL, "it claims nothing to check", 0);
}

static sb_status check_families(char *const *names, sb_error *err)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (size_t i = 0; sb_families[i] != NULL; i++)
        g_ptr_array_add(known, (char *)sb_families[i]->name);
    for (size_t i = 0; names != NULL && names[i] != NULL; i++)
        if (sb_family_find(names[i]) == NULL)
            return sb_fail_unknown(err, "family", names[i], (const char *const *)known->pdata);
    return SB_OK;
}

sb_status sb_conformance_run(const sb_plan_spec *spec, const sb_policy *policy,
                             sb_finding_sink *sink, void *context, sb_error *err)
{
    g_autoptr(GHashTable) exercised = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    examiner self = {&spec->flags, sink, context, exercised};
    g_autoptr(GPtrArray) plugins = NULL;
    SB_TRY(check_families(spec->flags.what, err));
    SB_TRY(sb_roster_choose(spec->flags.backends, &plugins, err));
    sb_plugin *plugin = plugins->pdata[0];
    plugin->in_process = spec->in_process;
    SB_TRY(sb_plugin_load(plugin, err));
    sb_plugin_rest(plugin);

    g_autoptr(GPtrArray) rows = sb_suite_new();
    for (size_t i = 0; sb_families[i] != NULL; i++)
        if (wanted(spec->flags.what, sb_families[i]->name) &&
            sb_plugin_method(plugin, sb_families[i]->name, NULL) != NULL)
            add_trials(rows, sb_families[i]);
    if (rows->len > 0)
        SB_TRY(run_trials(&self, spec, rows, policy, err));
    examine_claims(&self, plugin);
    return SB_OK;
}
