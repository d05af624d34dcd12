#include "report/duel.h"

#include "report/filter.h"
#include "report/query.h"
#include "report/sweep.h"

#include <math.h>

/* Rivals that solve this much less of a batch than the best of them are not its equals. */
static const double SOLVED_SLACK = 0.01;

static void clear_rules(void *memory)
{
    sb_duel_rules *rules = memory;
    char *texts[] = {rules->name, rules->row,    rules->cases, rules->paper,
                     rules->ours, rules->rivals, rules->time};
    for (size_t i = 0; i < SB_COUNT(texts); i++)
        g_free(texts[i]);
}

static char *value_or(GKeyFile *file, const char *group, const char *key, const char *otherwise)
{
    char *value = g_key_file_get_value(file, group, key, NULL);
    return value != NULL ? value : g_strdup(otherwise);
}

sb_status sb_duel_rules_read(const char *path, GArray **rules, sb_error *err)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(GError) error = NULL;
    if (!g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, &error))
        return sb_fail(err, SB_ERR_INPUT, "%s: %s", path, error->message);
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(sb_duel_rules));
    g_array_set_clear_func(all, clear_rules);
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group != NULL; group++) {
        g_autofree char *target = value_or(file, *group, "error", NULL);
        sb_duel_rules read = {.name = g_strdup(*group),
                              .row = value_or(file, *group, "row", *group),
                              .cases = value_or(file, *group, "cases", NULL),
                              .paper = value_or(file, *group, "paper", NULL),
                              .ours =
                                  value_or(file, *group, "ours", "backend=openmp; option.lanes="),
                              .rivals = value_or(file, *group, "rivals", "peer=1"),
                              .time = value_or(file, *group, "time", "time_s"),
                              .error = sb_fact_number(target)};
        g_array_append_val(all, read);
        const char *filters[] = {read.cases, read.paper, read.ours, read.rivals};
        for (size_t i = 0; i < SB_COUNT(filters); i++) {
            g_autoptr(GArray) terms = sb_filter_parse(filters[i]);
            if (terms == NULL)
                return sb_fail(err, SB_ERR_INPUT, "%s: [%s]: '%s' is not a filter", path, *group,
                               filters[i]);
        }
    }
    *rules = g_steal_pointer(&all);
    return SB_OK;
}

static sb_entrant nobody(void)
{
    return (sb_entrant){.time_s = (double)NAN, .error = (double)NAN};
}

static sb_entrant at_error(const GArray *rows, double error)
{
    const sb_cost cost = sb_sweep_cost(rows, error);
    if (cost.result == NULL)
        return nobody();
    const sb_row row = {.results = sb_rows_at(rows, 0)->results, .result = cost.result};
    return (sb_entrant){row, cost.time_s,
                        cost.equal ? error : sb_field_number(&row, "metric.relative_error")};
}

/* Of the cases that made no false claim, and solved at least this share of their items. */
static sb_entrant fastest_of(const GArray *rows, const sb_duel_rules *rules, double least_solved)
{
    if (!isnan(rules->error))
        return at_error(rows, rules->error);
    sb_entrant best = nobody();
    for (guint i = 0; i < rows->len; i++) {
        const sb_row *row = sb_rows_at(rows, i);
        const sb_result *result = row->result;
        const double time_s =
            strcmp(rules->time, "time_s") == 0 ? result->time_s : sb_field_number(row, rules->time);
        const bool honest = result->outcome == SB_PASS ||
                            (result->outcome == SB_UNSOLVED && result->solved >= least_solved);
        if (honest && time_s > 0 && !(time_s >= best.time_s))
            best = (sb_entrant){*row, time_s, sb_field_number(row, "metric.relative_error")};
    }
    return best;
}

/* Some batches have starts from which no method finds a root. Leaving those out would hide a hard
 * case, so the rivals that solve the most then count, provided that we solve no fewer. */
static void settle_unsolved(sb_duel *duel, const GArray *ours)
{
    g_autoptr(GArray) honest = sb_rows_where(duel->raced, "status=unsolved");
    double most = 0;
    for (guint i = 0; i < honest->len; i++)
        most = fmax(most, sb_rows_at(honest, i)->result->solved);
    if (!(most > 0.5))
        return;
    duel->fastest = fastest_of(duel->raced, duel->rules, most - SOLVED_SLACK);
    if (duel->ours.row.result == NULL && duel->fastest.row.result != NULL)
        duel->ours = fastest_of(ours, duel->rules, duel->fastest.row.result->solved);
}

/* A peer that records no count of threads is serial. */
static double cores_of(const sb_row *row)
{
    return fmax(1, sb_field_number(row, "threads"));
}

static GArray *with_cores_of(const sb_row *ours, const GArray *rivals)
{
    GArray *equal = sb_rows_new();
    for (guint i = 0; i < rivals->len; i++) {
        const sb_row *rival = sb_rows_at(rivals, i);
        if (cores_of(rival) == cores_of(ours) && sb_field_number(rival, "gpu") == 0)
            g_array_append_vals(equal, rival, 1);
    }
    return equal;
}

static void add_duel(GArray *duels, const sb_duel_rules *rules, const GArray *ours,
                     const GArray *rivals)
{
    g_autoptr(GArray) raced = with_cores_of(sb_rows_at(ours, 0), rivals);
    if (raced->len == 0)
        return;
    sb_duel duel = {.rules = rules,
                    .first = *sb_rows_at(ours, 0),
                    .ours = fastest_of(ours, rules, SB_LEAST_SOLVED),
                    .fastest = fastest_of(raced, rules, SB_LEAST_SOLVED),
                    .paper = nobody(),
                    .raced = g_array_ref(raced)};
    if (rules->paper != NULL) {
        g_autoptr(GArray) paper = sb_rows_where(raced, rules->paper);
        duel.paper = fastest_of(paper, rules, SB_LEAST_SOLVED);
    }
    if (duel.fastest.row.result == NULL)
        settle_unsolved(&duel, ours);
    g_array_append_val(duels, duel);
}

static void clear_duel(void *memory)
{
    g_array_unref(((sb_duel *)memory)->raced);
}

GArray *sb_duels_new(void)
{
    GArray *duels = g_array_new(FALSE, FALSE, sizeof(sb_duel));
    g_array_set_clear_func(duels, clear_duel);
    return duels;
}

void sb_duels_add(GArray *duels, const sb_duel_rules *rules, const sb_results *results)
{
    g_autoptr(GArray) chosen = sb_query_rows(results, &(sb_query){.cases = rules->cases});
    g_autoptr(GArray) rows = sb_rows_where(chosen, "simulated=0; loose=0; if_bound=");
    g_autoptr(GPtrArray) works =
        sb_rows_group(rows, isnan(rules->error) ? "{machine}\n{precision}\n{work}"
                                                : "{machine}\n{precision}\n{sweep.work}\n{size}");
    for (guint i = 0; i < works->len; i++) {
        g_autoptr(GArray) ours = sb_rows_where(works->pdata[i], rules->ours);
        g_autoptr(GArray) rivals = sb_rows_where(works->pdata[i], rules->rivals);
        g_autoptr(GPtrArray) by_cores = sb_rows_group(ours, "{option.threads}");
        for (guint j = 0; j < by_cores->len; j++)
            add_duel(duels, rules, by_cores->pdata[j], rivals);
    }
}

char *sb_duel_name(const sb_duel *duel)
{
    return sb_fields_fill(&duel->first,
                          isnan(duel->rules->error) ? "{work}" : "{sweep.work}, size {size}", NULL);
}
