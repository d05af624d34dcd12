/* With a standard error under 2.5%, a change of 15% is above a threshold of 10% 19 times in 20,
 * and no change is above it in any of 140 cases. So a case is slower when its estimate is beyond
 * the threshold and no change is ruled out; tests/report/judge.c measures the error rates. */
#include "base/judge.h"

#include "base/statistics.h"

#include <glib.h>
#include <math.h>

/* For a whole comparison. It leaves room, under 1 in 20, for looking again after each visit. */
static const double FALSE_ALARMS = 0.01;
static const double DOUBT = 0.05;
/* The least that two processes are taken to differ by, and how many readings that is worth. */
static const double PROCESS_NOISE = 0.03;
static const double ASSUMED_FREEDOM = 8;
/* The spread of samples that are too few to have quartiles. */
static const double ASSUMED_SPREAD = 0.2;
enum { SAMPLES_FOR_QUARTILES = 4 };
/* About one reading in this many is left out at each end. It takes as many to convict early. */
enum { TRIMMED = 5 };
/* For any case, and for one that is halfway to the threshold. */
enum { MOST_VISITS = 20, MOST_VISITS_IF_SUSPECT = 60 };

sb_reading sb_reading_of(const double *logs, size_t count)
{
    const sb_summary summary = sb_summarise(logs, count);
    const double spread = count >= SAMPLES_FOR_QUARTILES
                              ? summary.quartile_range / SB_NORMAL_QUARTILES
                              : ASSUMED_SPREAD;
    return (sb_reading){summary.median, spread * sqrt(G_PI_2 / (double)count)};
}

typedef struct level {
    double mean, kept;
    double squares; /* About their mean, with each trimmed value moved to the nearest kept one. */
    double error;   /* Of a typical reading. */
} level;

/* Yuen's trimmed mean (Biometrika 61, 1974). */
static level level_of(const sb_reading *readings, size_t count)
{
    g_autofree double *values = g_new(double, count);
    const size_t cut = (count + 1) / TRIMMED;
    level found = {.kept = (double)(count - 2 * cut)};
    for (size_t i = 0; i < count; i++)
        values[i] = readings[i].error;
    found.error = sb_summarise(values, count).median;
    for (size_t i = 0; i < count; i++)
        values[i] = readings[i].median;
    qsort(values, count, sizeof *values, sb_compare_reals);
    double centre = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t nearest = CLAMP(i, cut, count - 1 - cut);
        found.mean += nearest == i ? values[i] / found.kept : 0;
        centre += values[nearest] / (double)count;
    }
    for (size_t i = 0; i < count; i++)
        found.squares += pow(values[CLAMP(i, cut, count - 1 - cut)] - centre, 2);
    return found;
}

/* A level's standard error: by the readings' scatter, or by what is assumed if that is more. */
static double error_of(const level *side, double assumed, double squares, double freedom)
{
    const double seen = freedom > 0 ? sqrt(squares / freedom) : 0;
    return fmax(seen, hypot(assumed, side->error)) / sqrt(side->kept);
}

sb_contrast sb_contrast_paired(const double *before_s, const double *after_s, size_t count,
                               size_t rounds)
{
    const size_t visits = count / rounds;
    g_autofree double *ratios = g_new(double, count);
    g_autofree sb_reading *readings = g_new(sb_reading, visits);
    for (size_t i = 0; i < count; i++)
        ratios[i] = log(after_s[i] / before_s[i]);
    for (size_t i = 0; i < visits; i++)
        readings[i] = sb_reading_of(ratios + i * rounds, rounds);
    const level ratio = level_of(readings, visits);
    return (sb_contrast){.change = ratio.mean,
                         .error = error_of(&ratio, PROCESS_NOISE, ratio.squares, ratio.kept - 1),
                         .freedom = ASSUMED_FREEDOM + ratio.kept - 1,
                         .of_medians = log(sb_summarise(after_s, count).median /
                                           sb_summarise(before_s, count).median)};
}

sb_contrast sb_contrast_apart(const sb_reading *before, size_t before_count,
                              const sb_reading *after, size_t after_count)
{
    const level first = level_of(before, before_count);
    const level second = level_of(after, after_count);
    const double squares = first.squares + second.squares;
    const double freedom = first.kept + second.kept - 2;
    const double assumed = PROCESS_NOISE / G_SQRT2;
    return (sb_contrast){.change = second.mean - first.mean,
                         .error = hypot(error_of(&first, assumed, squares, freedom),
                                        error_of(&second, assumed, squares, freedom)),
                         .freedom = ASSUMED_FREEDOM + freedom};
}

double sb_contrast_doubt(const sb_contrast *contrast)
{
    return sb_student_quantile(DOUBT, contrast->freedom) * contrast->error;
}

/* What chance would give to one of the cases, once in 100 comparisons. */
static double by_chance(const sb_contrast *contrast, size_t cases)
{
    return sb_student_quantile(FALSE_ALARMS / (double)cases, contrast->freedom) * contrast->error;
}

bool sb_contrast_doubled(const sb_contrast *contrast, double threshold)
{
    return fmax(contrast->change, contrast->of_medians) > fmax(log1p(threshold), G_LN2);
}

sb_ruling sb_contrast_ruling(const sb_contrast *contrast, double threshold, size_t cases)
{
    const double allowed = log1p(threshold);
    const double convincing = fmax(allowed, by_chance(contrast, cases));
    /* The case may feel all of a change in the host, or none of it. */
    const double least = contrast->change - fmax(0, contrast->host);
    const double most = contrast->change - fmin(0, contrast->host);
    if (sb_contrast_doubled(contrast, threshold))
        return SB_SLOWER;
    if (least > convincing && !contrast->busy_after)
        return SB_SLOWER;
    if (!(most + sb_contrast_doubt(contrast) <= allowed) || contrast->busy_before)
        return SB_UNDECIDED;
    return most < -convincing ? SB_FASTER : SB_SAME;
}

/* An early conviction needs more than the last one: the threshold must be ruled out, and half of it
 * must be beyond chance. An early acquittal needs little doubt, lest one slow old process win it.
 */
bool sb_contrast_settled(const sb_contrast *contrast, size_t visits, size_t cases)
{
    const double allowed = log1p(SB_DEFAULT_THRESHOLD);
    const double doubt = sb_contrast_doubt(contrast);
    if (visits >= (contrast->change > allowed / 2 ? MOST_VISITS_IF_SUSPECT : MOST_VISITS))
        return true;
    if (sb_contrast_ruling(contrast, SB_DEFAULT_THRESHOLD, cases) >= SB_SAME)
        return doubt <= allowed || visits >= TRIMMED;
    return visits >= TRIMMED && contrast->change - doubt > allowed &&
           contrast->change - by_chance(contrast, cases) > allowed / 2;
}
