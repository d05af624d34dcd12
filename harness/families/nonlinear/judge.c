#include "families/nonlinear/judge.h"

#include "families/nonlinear/minimum.h"
#include "families/nonlinear/root.h"

#include <math.h>

enum { BLOCK = SB_JUDGE_BLOCK };

/* In tolerances, the most that rounding may add to what an f32 answer is allowed. Far from a root
 * the bound can be as large as the residual itself, and would then excuse anything. */
#define MOST_EXCUSED 100

struct sb_judge {
    const sb_nonlinear_batch *batch;
    const sb_array *x, *status, *iterations;
    double tolerance, relative_tolerance; /* The second is 0 if the user gave the first. */
    sb_equations *equations;
    sb_evaluator *magnitude;
    sb_root_finder *finder;
    sb_minimum_finder *minimum; /* A fit has this, and neither of the two above. */
    double *point, *start;      /* Of one item. */

    uint64_t block;
    double *inputs, *f, *magnitudes, *bounds; /* A row of BLOCK for each. */
    bool bounded;                             /* The last two are there too. */
};

sb_judge *sb_judge_new(const sb_nonlinear_batch *batch, const sb_case *spec)
{
    const sb_nonlinear *system = batch->system;
    const size_t n = system->unknowns, inputs = system->residual->input_count;
    const size_t m = system->residual->output_count;
    sb_judge *j = g_new(sb_judge, 1);
    *j = (sb_judge){
        .batch = batch,
        .x = sb_case_output(spec, "x"),
        .status = sb_case_output(spec, "status"),
        .iterations = sb_case_output(spec, "iterations"),
        .tolerance = sb_case_setting(spec, "tolerance", 0),
        .relative_tolerance = sb_case_setting(spec, "relative_tolerance", 0),
        .equations = sb_equations_new(system),
        .point = g_new(double, inputs + n),
        .block = UINT64_MAX,
        .inputs = g_new(double, (inputs + m + 2 * n) * BLOCK),
    };
    if (system->fits) {
        j->minimum = sb_minimum_finder_new(j->equations, j->x->type, j->tolerance);
    } else {
        j->magnitude = sb_evaluator_new(system->magnitude);
        j->finder = sb_root_finder_new(system, j->equations, j->x->type);
    }
    j->start = j->point + inputs;
    j->f = j->inputs + inputs * BLOCK;
    j->magnitudes = j->f + m * BLOCK;
    j->bounds = j->magnitudes + n * BLOCK;
    return j;
}

void sb_judge_free(sb_judge *j)
{
    sb_root_finder_free(j->finder);
    sb_minimum_finder_free(j->minimum);
    sb_equations_free(j->equations);
    sb_evaluator_free(j->magnitude);
    g_free(j->point);
    g_free(j->inputs);
    g_free(j);
}

static size_t block_length(const sb_judge *j)
{
    return MIN((uint64_t)BLOCK, j->x->cols - j->block * BLOCK);
}

static void copy_rows(const sb_judge *j, const sb_array *array, double *to)
{
    const size_t length = block_length(j);
    for (size_t row = 0; row < array->rows; row++)
        for (size_t k = 0; k < length; k++)
            to[row * BLOCK + k] = sb_array_get(array, row * array->cols + j->block * BLOCK + k);
}

static void evaluate_block(sb_judge *j, uint64_t block)
{
    j->block = block;
    j->bounded = false;
    copy_rows(j, j->x, j->inputs);
    copy_rows(j, j->batch->parameters, j->inputs + j->x->rows * BLOCK);
    sb_evaluate_batch(j->equations->residual, block_length(j), BLOCK, j->inputs, j->f);
}

static void bound_block(sb_judge *j)
{
    if (j->bounded)
        return;
    j->bounded = true;
    if (j->relative_tolerance > 0)
        sb_evaluate_batch(j->magnitude, block_length(j), BLOCK, j->inputs, j->f);
    sb_evaluate_bounded(j->equations->residual, block_length(j), BLOCK, j->inputs,
                        j->x->type == SB_F64 ? 0x1p-53 : 0x1p-24, j->f, j->bounds);
}

/* Gives the limit for a residual above twice the tolerance. The claim is false unless rounding, on
 * the device and here, explains the excess. */
static double judge_excess(sb_judge *j, size_t at, double error, sb_judged *item)
{
    bound_block(j);
    const double bound = j->bounds[at];
    double limit = 2 * j->tolerance;
    if (j->relative_tolerance > 0)
        limit = fmax(limit, 2 * j->relative_tolerance * j->magnitudes[at]);
    if (!isfinite(error) || !(error <= limit + 2 * bound))
        item->state = SB_ITEM_FALSE;
    else if (j->relative_tolerance > 0)
        return limit + 2 * bound;
    if (j->x->type == SB_F32)
        limit += fmin(bound, MOST_EXCUSED * j->tolerance);
    if (error > limit)
        item->state = MAX(item->state, SB_ITEM_COARSE);
    return limit;
}

static void judge_residuals(sb_judge *j, size_t column, sb_judged *item)
{
    for (size_t at = column; at < j->x->rows * BLOCK; at += BLOCK) {
        const double error = isfinite(j->inputs[at]) ? fabs(j->f[at]) : (double)NAN;
        const double limit =
            error <= 2 * j->tolerance ? 2 * j->tolerance : judge_excess(j, at, error, item);
        if (isnan(error) || error / limit > item->error / item->limit) {
            item->error = error;
            item->limit = limit;
        }
    }
}

static void take_item(sb_judge *j, uint64_t index)
{
    for (size_t k = 0; k < j->equations->input_count; k++)
        j->point[k] = j->inputs[k * BLOCK + index % BLOCK];
    sb_item_get(j->batch->starts, index, j->start);
}

static void judge_minimum(sb_judge *j, uint64_t index, sb_judged *item)
{
    static const int states[] = {[SB_MINIMUM_NEAR] = SB_NONLINEAR_SOLVED,
                                 [SB_MINIMUM_HIDDEN] = SB_ITEM_HIDDEN,
                                 [SB_MINIMUM_FAR] = SB_ITEM_FAR,
                                 [SB_MINIMUM_FLAT] = SB_ITEM_FLAT,
                                 [SB_MINIMUM_SLOPED] = SB_ITEM_FALSE};
    take_item(j, index);
    item->state =
        states[sb_minimum_find(j->minimum, j->point, j->start, &item->error, &item->limit)];
}

void sb_judge_standard_errors(sb_judge *j, double *errors)
{
    sb_minimum_standard_errors(j->minimum, errors);
}

static void judge_root(sb_judge *j, uint64_t index, sb_judged *item)
{
    take_item(j, index);
    const sb_root_finding finding = sb_root_find(j->finder, j->point, j->start, &item->root_error);
    if (finding != SB_ROOT_NEAR)
        item->state = finding == SB_ROOT_HIDDEN ? SB_ITEM_HIDDEN : SB_ITEM_UNCONFIRMED;
}

sb_judged sb_judge_item(sb_judge *j, uint64_t index)
{
    if (index / BLOCK != j->block)
        evaluate_block(j, index / BLOCK);
    sb_judged item = {.state = (int)sb_array_get(j->status, index), .limit = 2 * j->tolerance};
    for (size_t at = index % BLOCK; at < j->equations->m * BLOCK; at += BLOCK) {
        item.squares += j->f[at] * j->f[at];
        if (isnan(j->f[at]) || fabs(j->f[at]) > item.residual)
            item.residual = fabs(j->f[at]);
    }
    if (item.state < 0 || item.state > SB_NONLINEAR_STALLED ||
        sb_array_get(j->iterations, index) < 0)
        item.state = SB_ITEM_MALFORMED;
    if (item.state == SB_NONLINEAR_SOLVED && j->minimum)
        judge_minimum(j, index, &item);
    else if (item.state == SB_NONLINEAR_SOLVED)
        judge_residuals(j, index % BLOCK, &item);
    if (item.state == SB_NONLINEAR_SOLVED && j->relative_tolerance > 0)
        judge_root(j, index, &item);
    return item;
}
