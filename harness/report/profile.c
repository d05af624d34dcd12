#include "report/profile.h"

#include "base/text.h"

#include <math.h>

static const char *const SOLVER = "{where}, {method}";

/* A solver that lacks the method or precision is no entrant. One that refuses some work fails it.
 */
static GArray *entrants(const sb_results *results)
{
    g_autoptr(GArray) all = sb_rows_of(results);
    g_autoptr(GArray) usable = sb_rows_where(all, "simulated=0; if_bound=");
    g_autoptr(GPtrArray) solvers = sb_rows_group(usable, "{precision}\n{where}\n{method}");
    GArray *rows = sb_rows_new();
    for (guint i = 0; i < solvers->len; i++) {
        const GArray *solver = solvers->pdata[i];
        g_autoptr(GArray) tried = sb_rows_where(solver, "status!=unsupported");
        if (tried->len > 0)
            g_array_append_vals(rows, solver->data, solver->len);
    }
    return rows;
}

/* The work that one set of solvers all entered. Each row's baseline is the best of its work. */
typedef struct race {
    GArray *rows;
    guint works;
} race;

static void free_race(void *memory)
{
    g_array_unref(((race *)memory)->rows);
    g_free(memory);
}

static int larger_first(const void *a, const void *b)
{
    return (int)(*(race *const *)b)->works - (int)(*(race *const *)a)->works;
}

static GPtrArray *races_of(const GArray *rows)
{
    GPtrArray *races = g_ptr_array_new_with_free_func(free_race);
    g_autoptr(GHashTable) by_field = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) works = sb_rows_group(rows, "{precision}\n{work}");
    for (guint i = 0; i < works->len; i++) {
        const GArray *work = works->pdata[i];
        if (work->len < 2)
            continue;
        char *field = sb_rows_list(work, "{precision}\n{where}\n{method}", "\n");
        race *joined = g_hash_table_lookup(by_field, field);
        if (joined == NULL) {
            joined = g_new(race, 1);
            *joined = (race){.rows = sb_rows_new()};
            g_ptr_array_add(races, joined);
        }
        g_hash_table_insert(by_field, field, joined);
        joined->works++;
        const sb_result *best = sb_rows_fastest(work)->result;
        for (guint j = 0; j < work->len; j++) {
            sb_row row = *sb_rows_at(work, j);
            row.baseline = best;
            g_array_append_val(joined->rows, row);
        }
    }
    g_ptr_array_sort(races, larger_first);
    return races;
}

/* NaN for a failure. A loose method does not set the best time, and so may beat it. */
static double factor_of(const sb_row *row)
{
    if (!sb_result_ranked(row->result))
        return (double)NAN;
    return fmax(1, row->result->time_s / row->baseline->time_s);
}

/* The corners of the staircase, from a factor of 1 to `furthest`. */
static GArray *steps_of(const GArray *solver, guint works, double furthest)
{
    g_autoptr(GArray) solved = g_array_new(FALSE, FALSE, sizeof(sb_point));
    for (guint i = 0; i < solver->len; i++) {
        const sb_row *row = sb_rows_at(solver, i);
        sb_point at = {factor_of(row), 0, (double)NAN, (double)NAN, row->result};
        if (!isnan(at.x))
            g_array_append_val(solved, at);
    }
    sb_points_sort(solved);
    GArray *steps = g_array_new(FALSE, FALSE, sizeof(sb_point));
    sb_point step = {1, 0, (double)NAN, (double)NAN, sb_rows_at(solver, 0)->result};
    for (guint i = 0; i < solved->len; i++) {
        const sb_point *next = &g_array_index(solved, sb_point, i);
        if (next->x > step.x)
            g_array_append_val(steps, step);
        step = *next;
        step.y = (i + 1.0) / works;
    }
    g_array_append_val(steps, step);
    step.x = furthest;
    return g_array_append_val(steps, step);
}

static void add_race(sb_sheet *out, const race *entered)
{
    const sb_result *first = sb_rows_at(entered->rows, 0)->result;
    g_autofree char *title = g_strdup_printf("%s in %s, %u case%s", first->family, first->precision,
                                             entered->works, entered->works == 1 ? "" : "s");
    if (!sb_sheet_panel(out, "profile", title, NULL))
        return;
    double worst = 2;
    for (guint i = 0; i < entered->rows->len; i++)
        worst = fmax(worst, factor_of(sb_rows_at(entered->rows, i)));
    g_autoptr(GPtrArray) solvers = sb_rows_group(entered->rows, SOLVER);
    for (guint i = 0; i < solvers->len; i++) {
        /* A little past the last step, so that the share solved at all can be read. */
        g_autoptr(GArray) steps = steps_of(solvers->pdata[i], entered->works, pow(worst, 1.08));
        g_autofree char *label = sb_fields_fill(sb_rows_first(solvers, i), SOLVER, NULL);
        sb_sheet_curve(out, label, sb_rows_first(solvers, i), steps);
    }
}

void sb_profile_fill(const sb_figure *figure, const sb_results *results, sb_sheet *out)
{
    (void)figure;
    g_autoptr(GArray) rows = entrants(results);
    g_autoptr(GPtrArray) races = races_of(rows);
    for (guint i = 0; i < races->len; i++)
        if (i == 0 || ((const race *)races->pdata[i])->works > 1)
            add_race(out, races->pdata[i]);
}
