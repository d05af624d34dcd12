/* A kernel that uses every word of the prelude. prelude.c knows what each row must hold. */

#define PUT(x) store(out + count * row++ + item, (x), valid)
#define PUT_MASK(m) PUT(where((m), REAL(1), REAL(0)))

CONSTANT scalar table[2] = {LIT(0.25), LIT(0.1)};

OUTLINED real twice(real x)
{
    return x + x;
}

KERNEL(operations, (i64 count, GLOBAL const scalar *RESTRICT in, GLOBAL scalar *RESTRICT out))
{
    const i64 item = first_item();
    const mask valid = first_lanes(count - item);
    const real x = load(in + item, valid), y = load(in + count + item, valid);
    int row = 0;
    PUT(r_exp(x));
    PUT(r_expm1(x));
    PUT(r_log(x));
    PUT(r_sin(x));
    PUT(r_cos(x));
    PUT(r_tan(x));
    PUT(r_atan(x));
    PUT(r_tanh(x));
    PUT(r_pow(x, y));
    PUT(r_atan2(x, y));
    PUT(r_sqrt(x));
    PUT(x / y);
    PUT(r_abs(x));
    PUT(r_floor(x));
    PUT(r_min(x, y));
    PUT(r_max(x, y));
    PUT(r_fmin(x, y));
    PUT(r_fmax(x, y));
    PUT(r_copysign(x, y));
    PUT(r_gate(x, y));
    PUT(r_fma(x, y, -(x * y)));
    PUT(x * y - y);
    PUT(twice(x) * table[1]);
    PUT_MASK(lt(x, y));
    PUT_MASK(le(x, y));
    PUT_MASK(eq(x, y));
    PUT_MASK(ne(x, y));
    PUT_MASK(mask_where(is_finite(x), gt(x, y), is_nan(x)) ^ mask_if(count < 0));
#if DIRECTED_ROUNDING
    PUT(add_down(x, y));
    PUT(add_up(x, y));
    PUT(mul_down(x, y));
    PUT(mul_up(x, y));
    PUT(div_down(x, y));
    PUT(div_up(x, y));
    PUT(sqrt_down(x));
    PUT(sqrt_up(x));
#endif
}

/* `order` is a permutation. */
KERNEL(memory,
       (i32 count, scalar offset, GLOBAL const i32 *order, GLOBAL const scalar *in,
        GLOBAL scalar *out, GLOBAL i32 *numbers, GLOBAL u32 *counters, GLOBAL scalar *total))
{
    const i32 item = (i32)first_item();
    const mask valid = first_lanes(count - item);
    const integer self = lane_ids() + item, at = i_load(order + item, valid);
    const mask low = valid & i_lt(at, i_splat(count / 2));

    store(out + item, gather(in, at, low) + offset, valid);
    scatter(out + count, at, to_real(self), low);
    store(out + 2 * count + item, REAL(1), low);
    i_store(numbers + item, i_count(i_gather(order, at, valid), low), valid);
    i_scatter(numbers + count, at, to_integer(to_real(self) + LIT(0.75)), valid);
    i_store(numbers + 2 * count + item, take_tickets(counters, low), low);

    integer marks = i_splat(0);
    for (int lane = 0; lane < LANES; lane++)
        LANE(marks, lane) = lane_on(low, lane) + 2 * any_lane(low & only_lane(lane));
    i_store(numbers + 3 * count + item, marks, valid);
    atomic_add_u32(counters + 1, count_lanes(valid));
    atomic_add_u32(counters + 2, all_lanes(valid));
    if (any_lane(valid))
        atomic_add_scalar(total, sum_lanes(where(valid, to_real(self), REAL(0))));
}

#if ON_GPU
FUNCTION scalar mirrored(IN_SHARED const scalar *tile)
{
    return tile[local_size() - 1 - local_id()];
}

GROUP_KERNEL(groups, 32, (GLOBAL scalar * out))
{
    SHARED scalar tile[33];
    tile[local_id()] = (scalar)work_item();
    if (local_id() == 0)
        tile[32] = 0;
    group_barrier();
    atomic_add_shared(tile + 32, LIT(1));
    group_barrier();
    out[work_item()] = mirrored(tile) + tile[32] * (scalar)(group_count() - group_id());
}
#endif
