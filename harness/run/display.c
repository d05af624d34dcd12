#include "run/display.h"

#include "base/text.h"

#include <math.h>
#include <unistd.h>

enum { BAR_WIDTH = 24 };

static void widen(int *width, const char *text)
{
    *width = MAX(*width, (int)strlen(text));
}

sb_display sb_display_start(const sb_plan *plan, size_t total)
{
    sb_display display = {.total = total, .started_s = sb_clock_s()};
    widen(&display.problem_width, "problem");
    widen(&display.method_width, "method");
    widen(&display.backend_width, "backend");
    for (guint i = 0; i < plan->groups->len; i++) {
        const sb_group *group = plan->groups->pdata[i];
        widen(&display.problem_width, group->problem->name);
        for (guint j = 0; j < group->cases->len; j++) {
            const sb_planned *planned = group->cases->pdata[j];
            widen(&display.method_width, planned->method);
            widen(&display.backend_width, planned->plugin->name);
        }
    }
    printf("%-*s  %-*s  %-*s  type  %8s  %-12s  %8s  %8s  %7s  %s\n", display.problem_width,
           "problem", display.method_width, "method", display.backend_width, "backend", "size",
           "status", "time", "per size", "solved", "notes");
    return display;
}

void sb_display_progress(const sb_display *display, const char *working_on)
{
    fflush(stdout);
    if (!isatty(STDERR_FILENO))
        return;
    g_autofree char *bar = g_strnfill(BAR_WIDTH * display->done / display->total, '#');
    fprintf(stderr, "\r\033[K[%-*s] %zu/%zu  %.24s", BAR_WIDTH, bar, display->done, display->total,
            working_on);
    if (display->done > 0) {
        double each_s = (sb_clock_s() - display->started_s) / (double)display->done;
        long left_s = lround(each_s * (double)(display->total - display->done));
        fprintf(stderr, "  %ld:%02ld left", left_s / 60, left_s % 60);
    }
}

void sb_display_outcome(sb_outcome outcome)
{
    const char *no_color = g_getenv("NO_COLOR");
    if (!isatty(STDOUT_FILENO) || (no_color != NULL && no_color[0] != '\0')) {
        printf("%-12s", sb_outcome_name(outcome));
        return;
    }
    int colour = outcome == SB_PASS ? 32 : sb_outcome_fails(outcome) ? 31 : 33;
    printf("\033[%dm%-12s\033[0m", colour, sb_outcome_name(outcome));
}

static char *duration(double seconds)
{
    return isfinite(seconds) ? sb_format_seconds(seconds) : g_strdup("-");
}

/* NaN for a case that may not be ranked. */
static double ranked_time(const sb_entry *entry)
{
    sb_result result = sb_entry_result(entry);
    return sb_result_ranked(&result) && !sb_entry_disturbed(entry) ? result.time_s : (double)NAN;
}

static bool is_loose(const sb_entry *entry)
{
    return entry->planned->claim != NULL && (entry->planned->claim->flags & SB_METHOD_LOOSE);
}

/* Rivals given one tolerance reach different errors, so a speed-up alone could mislead. */
static char *both_errors(const sb_entry *entry, const sb_entry *peer)
{
    double own = sb_metrics_get(entry->verdict.metrics, "relative_error");
    double its = sb_metrics_get(peer->verdict.metrics, "relative_error");
    return isnan(own) || isnan(its) ? NULL : g_strdup_printf(", error %.1e to its %.1e", own, its);
}

/* The speed-up over the fastest peer, among those that were given the same number of threads. */
static char *speed_up(const sb_contest *contest, const sb_entry *entry)
{
    const sb_entry *best = NULL;
    const char *threads = sb_case_option(&entry->spec, "threads");
    for (guint i = 0; i < contest->entries->len; i++) {
        const sb_entry *peer = contest->entries->pdata[i];
        const char *its_threads = sb_case_option(&peer->spec, "threads");
        if ((peer->planned->plugin->flags & SB_BACKEND_PEER) && ranked_time(peer) > 0 &&
            (is_loose(entry) || !is_loose(peer)) &&
            (threads == NULL || its_threads == NULL || strcmp(threads, its_threads) == 0) &&
            (!entry->group->problem->family->workload_per_method ||
             peer->workload == entry->workload) &&
            (best == NULL || ranked_time(peer) < ranked_time(best)))
            best = peer;
    }
    if (best == NULL || !(ranked_time(entry) > 0) ||
        (entry->planned->plugin->flags & SB_BACKEND_PEER))
        return g_strdup("");
    g_autofree char *ratio = sb_format_number(ranked_time(best) / ranked_time(entry));
    double count = sb_metrics_get(best->verdict.metrics, "threads");
    g_autofree char *on =
        count >= 1 ? g_strdup_printf(" on %.0f thread%s", count, count > 1 ? "s" : "") : NULL;
    g_autofree char *errors = both_errors(entry, best);
    return g_strconcat(ratio, "x ", best->planned->plugin->name, " ", best->planned->method,
                       on != NULL ? on : "", errors, NULL);
}

static void print_row(const sb_display *display, const sb_contest *contest, const sb_entry *entry)
{
    const sb_planned *planned = entry->planned;
    const sb_request *request = &entry->group->request;
    const sb_verdict *verdict = &entry->verdict;
    printf("%-*s  %-*s  %-*s  %-4s  %8" PRIu64 "  ", display->problem_width,
           entry->group->problem->name, display->method_width, planned->method,
           display->backend_width, planned->plugin->name, sb_type_name(request->precision),
           request->size);
    sb_display_outcome(verdict->outcome);

    double time_s = sb_entry_summary(entry, entry->times_s).median;
    g_autofree char *time = duration(time_s);
    g_autofree char *each = duration(time_s / (double)request->size);
    /* Rounded down, so that 100% means all. */
    g_autofree char *solved = isnan(verdict->solved)
                                  ? g_strdup("-")
                                  : g_strdup_printf("%.4g%%", floor(1e4 * verdict->solved) / 100);
    bool bound = planned->claim != NULL && (planned->claim->flags & SB_METHOD_BOUND);
    g_autofree char *gain = speed_up(contest, entry);
    const char *notes[] = {planned->options,
                           is_loose(entry) ? "(looser accuracy)" : "",
                           gain,
                           sb_entry_disturbed(entry) ? "(timed on a busy host)" : "",
                           bound ? "a bound, not a usable method" : "",
                           verdict->message};
    printf("  %8s  %8s  %7s", time, each, solved);
    for (size_t i = 0; i < SB_COUNT(notes); i++)
        if (notes[i][0] != '\0')
            printf("  %s", notes[i]);
    putchar('\n');
}

void sb_display_rows(sb_display *display, const sb_contest *contest)
{
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
    for (guint i = 0; i < contest->entries->len; i++)
        print_row(display, contest, contest->entries->pdata[i]);
    display->done++;
}
