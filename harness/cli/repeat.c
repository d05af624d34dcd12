#include "cli/repeat.h"

#include "base/text.h"
#include "report/compare.h"

#include <math.h>

/* Passes for a case that stays slower, and for one that stays too noisy to tell. */
enum { SECOND_CHANCES = 20, MOST_SECOND_CHANCES = 40 };

/* A small excess is worth a few passes, and only one past the threshold is worth them all. So is a
 * case so noisy that twice the threshold is not yet ruled out, with 95% confidence. */
static bool wants_another(const sb_pair *pair, unsigned chances_taken)
{
    const double own = pair->log_ratio - pair->host;
    if (chances_taken >= SECOND_CHANCES && pair->change != SB_CHANGE_NOISY)
        return false;
    return own > log1p(fmin(SB_DEFAULT_THRESHOLD, 0.05 + 0.01 * chances_taken)) ||
           (pair->change <= SB_CHANGE_NOISY &&
            own + 1.645 * pair->noise > log1p(2 * SB_DEFAULT_THRESHOLD));
}

static sb_status find_slower(const sb_results *baseline, const char *folder, unsigned chances_taken,
                             GHashTable *names, sb_error *err)
{
    g_autoptr(sb_results) results = NULL;
    SB_TRY(sb_pairs_read_side(folder, &results, err));
    g_autoptr(GArray) pairs = sb_pairs_match(baseline, results, NULL);
    sb_pairs_judge(pairs, SB_DEFAULT_THRESHOLD);
    for (guint i = 0; i < pairs->len; i++) {
        const sb_pair *pair = &g_array_index(pairs, sb_pair, i);
        if (wants_another(pair, chances_taken))
            g_hash_table_add(names, g_strdup(pair->after->name));
    }
    return SB_OK;
}

/* Cases that fail do not stop later passes. *failure keeps the first such message. */
static sb_status run_pass(const sb_session *session, char **failure, sb_error *err)
{
    sb_status status = sb_session_run(session, err);
    if (status == SB_ERR_FAILED && *failure == NULL)
        *failure = g_strdup(err->message);
    return status == SB_ERR_FAILED ? SB_OK : status;
}

static sb_status run_later_passes(sb_session session, const char *first, unsigned times,
                                  const sb_results *baseline, char **failure, sb_error *err)
{
    g_autofree char *again = g_build_filename(first, SB_AGAIN_FOLDER, NULL);
    g_autoptr(GPtrArray) earlier = sb_folder_list(again, "");
    const unsigned last = times + (baseline != NULL ? MOST_SECOND_CHANCES : 0);
    session.resumed = NULL;
    session.policy.roofline = false;
    for (unsigned pass = earlier->len + 2; pass <= last; pass++) {
        g_autoptr(GHashTable) slower = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_autofree char *folder = g_strdup_printf("%s/%u", again, pass);
        session.folder = folder;
        if (pass > times) {
            SB_TRY(find_slower(baseline, first, pass - times - 1, slower, err));
            if (g_hash_table_size(slower) == 0)
                break;
            sb_notice("measuring again what looks slower than the baseline: %u of the cases",
                      g_hash_table_size(slower));
            session.only = slower;
        }
        SB_TRY(run_pass(&session, failure, err));
    }
    return SB_OK;
}

sb_status sb_session_repeat(const sb_session *session, unsigned times, const char *baseline,
                            sb_error *err)
{
    g_autoptr(sb_results) before = NULL;
    g_autofree char *folder = NULL;
    g_autofree char *failure = NULL;
    sb_session first = *session;
    first.used_folder = &folder;
    if (baseline != NULL)
        SB_TRY(sb_pairs_read_side(baseline, &before, err));
    SB_TRY(run_pass(&first, &failure, err));
    if (folder != NULL)
        SB_TRY(run_later_passes(*session, folder, times, before, &failure, err));
    return failure != NULL ? sb_fail(err, SB_ERR_FAILED, "%s", failure) : SB_OK;
}
