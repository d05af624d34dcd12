#include "cli/repeat.h"

#include "report/compare.h"

#include <math.h>

/* A slow spell of the host may last for several passes. */
enum { SECOND_CHANCES = 20 };

/* An undecided case is worth a pass if it leans towards slower, or could hide twice the threshold.
 */
static bool wants_another(const sb_pair *pair)
{
    const sb_contrast *times = &pair->times;
    const double allowed = log1p(SB_DEFAULT_THRESHOLD);
    return pair->change == SB_CHANGE_SLOWER ||
           (pair->change == SB_CHANGE_NOISY &&
            (times->change > allowed / 2 ||
             times->change + sb_contrast_doubt(times) > 2 * allowed));
}

static sb_status find_slower(const sb_results *baseline, const char *folder, GHashTable *names,
                             sb_error *err)
{
    g_autoptr(sb_results) results = NULL;
    SB_TRY(sb_pairs_read_side(folder, &results, err));
    g_autoptr(GArray) pairs = sb_pairs_match(baseline, results, NULL);
    sb_pairs_judge(pairs, SB_DEFAULT_THRESHOLD);
    for (guint i = 0; i < pairs->len; i++) {
        const sb_pair *pair = &g_array_index(pairs, sb_pair, i);
        if (wants_another(pair))
            g_hash_table_add(names, g_strdup(pair->after->name));
    }
    return SB_OK;
}

/* Cases that fail do not stop later passes, and *failure keeps the first such message. A pass that
 * could not finish does. */
static sb_status run_pass(sb_session session, char **folder, char **failure, sb_error *err)
{
    session.finished_in = folder;
    sb_status status = sb_session_run(&session, err);
    if (status != SB_ERR_FAILED || *folder == NULL)
        return status;
    if (*failure == NULL)
        *failure = g_strdup(err->message);
    return SB_OK;
}

static sb_status run_later_passes(sb_session session, const char *first, unsigned times,
                                  const sb_results *baseline, char **failure, sb_error *err)
{
    const unsigned last = times + (baseline != NULL ? SECOND_CHANCES : 0);
    session.policy.roofline = false;
    for (unsigned pass = 2; pass <= last; pass++) {
        g_autofree char *folder = g_strdup_printf("%s/" SB_AGAIN_FOLDER "/%u", first, pass);
        g_autoptr(sb_store) begun = NULL;
        if (sb_store_begun(folder))
            SB_TRY(sb_store_resume(folder, &begun, err));
        if (begun != NULL && sb_store_get(begun, "complete") != NULL)
            continue;
        g_autoptr(GHashTable) slower = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        if (pass > times) {
            SB_TRY(find_slower(baseline, first, slower, err));
            if (g_hash_table_size(slower) == 0)
                break;
            sb_notice("measuring again what looks slower than the baseline: %u of the cases",
                      g_hash_table_size(slower));
            session.only = slower;
        }
        session.folder = folder;
        session.resumed = begun;
        g_autofree char *finished = NULL;
        SB_TRY(run_pass(session, &finished, failure, err));
    }
    return SB_OK;
}

sb_status sb_session_repeat(const sb_session *session, unsigned times, const char *baseline,
                            sb_error *err)
{
    g_autoptr(sb_results) before = NULL;
    g_autofree char *folder = NULL;
    g_autofree char *failure = NULL;
    if (baseline != NULL)
        SB_TRY(sb_pairs_read_side(baseline, &before, err));
    SB_TRY(run_pass(*session, &folder, &failure, err));
    SB_TRY(run_later_passes(*session, folder, times, before, &failure, err));
    return failure != NULL ? sb_fail(err, SB_ERR_FAILED, "%s", failure) : SB_OK;
}
