/* A counting sort of the tasks by their predicted attempts, the costliest first. Lanes in lock step
 * then have similar work. Buckets are enough for that, and cost one pass where a true sort takes
 * many.
 *
 * The driver defines BUCKETS and STATUS_OK. */
#include "tasks.h"

/* The attempts of the tasks in the pilot, and 0 for those that failed. */
KERNEL(collect, (i32 count, GLOBAL const i32 *tasks, GLOBAL const i32 *status,
                 GLOBAL const i32 *attempts, GLOBAL i32 *collected))
{
    const i64 i = work_item();
    if (i < count)
        collected[i] = status[tasks[i]] == STATUS_OK ? attempts[tasks[i]] : 0;
}

/* `columns` holds each feature's parameter, and then whether to take its logarithm. `model` holds
 * the features' means, the reciprocals of their spreads, and the weights that give a bucket. */
KERNEL(predict, (i32 size, i32 features, i32 quadratic, GLOBAL const scalar *parameters,
                 GLOBAL const i32 *columns, GLOBAL const scalar *model, GLOBAL i32 *buckets,
                 GLOBAL i32 *ranks, GLOBAL u32 *counts))
{
    const i64 item = first_item();
    const mask valid = first_lanes(size - item);
    GLOBAL const scalar *weight = model + 2 * features;
    real x[AT_LEAST_1(PARAMETERS)], sum = splat(*weight++);
    NO_UNROLL for (int a = 0; a < features; a++)
    {
        const real p = load(parameters + (i64)columns[a] * size + item, valid);
        x[a] = ((columns[features + a] ? r_log(p) : p) - model[a]) * model[features + a];
        real factor = splat(*weight++);
        for (int b = 0; quadratic && b <= a; b++)
            factor = factor + *weight++ * x[b];
        sum = sum + factor * x[a];
    }
    const integer bucket = to_integer(r_min(r_max(sum, REAL(0)), REAL(BUCKETS - 1)));
    i_store(buckets + item, bucket, valid);
    for (int lane = 0; lane < LANES; lane++)
        if (lane_on(valid, lane))
            ranks[item + lane] = (i32)atomic_add_u32(counts + LANE(bucket, lane), 1);
}

/* Every bucket sums those before it: on a GPU that ends sooner than one work item's scan. */
KERNEL(find_starts, (GLOBAL const u32 *counts, GLOBAL u32 *starts))
{
    u32 sum = 0;
    for (int i = 0; i < BUCKETS; i++)
        sum += i < (i32)work_item() ? counts[i] : 0;
    if (work_item() < BUCKETS)
        starts[work_item()] = sum;
}

KERNEL(place, (i32 size, GLOBAL const i32 *buckets, GLOBAL const i32 *ranks,
               GLOBAL const u32 *starts, GLOBAL i32 *order))
{
    for (i64 item = first_item(); item < first_item() + LANES && item < size; item++)
        order[starts[buckets[item]] + ranks[item]] = (i32)item;
}
