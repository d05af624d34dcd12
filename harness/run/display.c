#include "run/display.h"

#include "base/text.h"

#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 24, STATUS_WIDTH = 12, NARROWEST_LINE = 80, WIDEST_LINE = 160, INDENT = 4 };

static void widen(int *width, const char *text)
{
    *width = MAX(*width, (int)strlen(text));
}

static int line_width(void)
{
    struct winsize window = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_col == 0)
        return WIDEST_LINE;
    return CLAMP(window.ws_col, NARROWEST_LINE, WIDEST_LINE);
}

sb_display sb_display_start(const sb_plan *plan, size_t total)
{
    sb_display display = {.total = total, .started_s = sb_clock_s(), .line_width = line_width()};
    widen(&display.problem_width, "problem");
    widen(&display.method_width, "method");
    widen(&display.backend_width, "backend");
    for (guint i = 0; i < plan->groups->len; i++) {
        const sb_group *group = plan->groups->pdata[i];
        widen(&display.problem_width, group->problem->name);
        for (guint j = 0; j < group->cases->len; j++) {
            const sb_planned *planned = group->cases->pdata[j];
            widen(&display.method_width, planned->method);
            widen(&display.backend_width, sb_plugin_label(planned->plugin));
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
        printf("%-*s", STATUS_WIDTH, sb_outcome_name(outcome));
        return;
    }
    int colour = outcome == SB_PASS ? 32 : sb_outcome_fails(outcome) ? 31 : 33;
    printf("\033[%dm%-*s\033[0m", colour, STATUS_WIDTH, sb_outcome_name(outcome));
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
            peer->planned->plugin->successor == NULL && (is_loose(entry) || !is_loose(peer)) &&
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

static char *change_from_old(const sb_entry *entry)
{
    if (!sb_entry_paired(entry) || entry->planned->plugin->successor != NULL)
        return g_strdup("");
    const unsigned visits = entry->times_s->len / entry->visit_rounds;
    return g_strdup_printf("%+.0f%% on the old in %u visit%s",
                           100 * expm1(sb_entry_contrast(entry).change), visits,
                           visits > 1 ? "s" : "");
}

/* The bytes of `text` for one line: all that fit, up to a space if there is one. */
static size_t line_length(const char *text, size_t room)
{
    if (strnlen(text, room + 1) <= room)
        return strlen(text);
    const char *space = g_strrstr_len(text, (gssize)room + 1, " ");
    if (space == NULL || space == text)
        space = g_utf8_find_prev_char(text, text + room + 1);
    return space > text ? (size_t)(space - text) : room;
}

/* A note that does not fit on the line goes on indented ones. Returns the column after it. */
static int print_note(const sb_display *display, int column, const char *note)
{
    g_autofree char *flat = g_strstrip(g_strdelimit(g_strdup(note), "\t\r\n", ' '));
    if (*flat == '\0')
        return column;
    if ((size_t)column + 2 + strlen(flat) <= (size_t)display->line_width)
        return column + printf("  %s", flat);
    for (const char *rest = flat; *rest != '\0'; rest += strspn(rest, " ")) {
        const size_t length = line_length(rest, (size_t)(display->line_width - INDENT));
        column = printf("\n%*s%.*s", INDENT, "", (int)length, rest) - 1;
        rest += length;
    }
    return column;
}

static void print_row(const sb_display *display, const sb_contest *contest, const sb_entry *entry)
{
    const sb_planned *planned = entry->planned;
    const sb_request *request = &entry->group->request;
    const sb_verdict *verdict = &entry->verdict;
    int column = printf("%-*s  %-*s  %-*s  %-4s  %8" PRIu64 "  ", display->problem_width,
                        entry->group->problem->name, display->method_width, planned->method,
                        display->backend_width, sb_plugin_label(planned->plugin),
                        sb_type_name(request->precision), request->size);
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
    g_autofree char *change = change_from_old(entry);
    const sb_result result = sb_entry_result(entry);
    const char *notes[] = {planned->options,
                           sb_result_simulated(&result) ? "(simulated)" : "",
                           change,
                           is_loose(entry) ? "(looser accuracy)" : "",
                           gain,
                           sb_entry_disturbed(entry) ? "(timed on a busy host)" : "",
                           bound ? "a bound, not a usable method" : "",
                           verdict->message};
    column += STATUS_WIDTH + printf("  %8s  %8s  %7s", time, each, solved);
    for (size_t i = 0; i < SB_COUNT(notes); i++)
        column = print_note(display, column, notes[i]);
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
