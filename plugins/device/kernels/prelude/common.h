/* The prelude is the vocabulary that lets one kernel source compile on every backend. Each backend
 * defines it in its own terms, and this file lists it. A "lane" is one item of a work item's batch.
 *
 * Switches, 0 or 1   F64, ON_CPU, ON_GPU, STRICT, DIRECTED_ROUNDING; and the number LANES
 * One value          scalar, u8, u16, i32, u32, i64, u64
 * A value per lane   real, mask, integer (rely on 32 bits), bits (as wide as a real)
 * Qualifiers         KERNEL(name, (parameters)), FUNCTION (inlined), OUTLINED (called), RESTRICT,
 *                    GLOBAL (on pointers to buffers), CONSTANT (on tables at file scope),
 *                    UNROLL and NO_UNROLL (before a loop)
 * Position           work_item(), work_items(), first_item(), in a kernel's own body
 * Constants          LIT(0.1) is a scalar and REAL(0.1) a real; EPSILON, LARGEST, SMALLEST_NORMAL,
 *                    INFINITY, NAN; BY_PRECISION(f64, f32)
 * Conversions        splat, i_splat, splat_bits, to_real, to_integer (truncates), to_bits,
 *                    from_bits
 * Comparisons        lt le gt ge eq ne, i_lt i_le i_gt i_ge i_eq i_ne, is_finite, is_nan
 * Masks              & | ^, mask_not, mask_if(condition), first_lanes(count), only_lane(lane),
 *                    any_lane, all_lanes, count_lanes; any_in_warp(condition), a vote where the
 *                    device has one; lane_bits(m), a u32 with a bit for each lane
 * Choice             where(m, a, b), i_where, mask_where, i_count(n, m) (adds 1 in the lanes of m)
 * Single lanes       LANE(v, lane) (assignable), lane_on(m, lane), lane_ids(), sum_lanes
 * Memory             load(p, m), store(p, x, m), gather(p, at, m), scatter(p, at, x, m), each also
 *                    with i_ for arrays of i32; load_all(p), store_all(p, x). A lane outside m
 *                    touches nothing, and reads as 0. moves.h has more.
 * Arithmetic         + - * /, r_abs r_min r_max r_sqrt r_fma r_floor r_copysign
 * Functions          r_exp r_expm1 r_log r_pow r_sin r_cos r_tan r_atan r_atan2 r_tanh;
 *                    LIBM(sqrt)(x) for a scalar
 * Atomics            atomic_add_u32(p, n) (returns the old value), take_tickets(counter, m),
 *                    atomic_add_scalar(p, x)
 * DIRECTED_ROUNDING  add_down and add_up, and likewise sub, mul, div, sqrt, fma (a b + c) and
 *                    fnma (c - a b)
 * ON_CPU             lowest_bit(n), the place of the lowest bit that is set
 * ON_GPU             GROUP_KERNEL(name, size, (parameters)), SHARED (on arrays in a kernel's body),
 *                    IN_SHARED (on pointers to them), local_id(), local_size(), group_id(),
 *                    group_count(), group_barrier(), atomic_add_shared(p, x)
 */

#define ON_GPU (!ON_CPU)

#if F64
typedef double scalar;
typedef i64 scalar_bits;
#define LIT(x) ((double)(x))
#define BY_PRECISION(f64, f32) f64
#else
typedef float scalar;
typedef i32 scalar_bits;
#define LIT(x) ((float)(x))
#define BY_PRECISION(f64, f32) f32
#endif

#define EPSILON BY_PRECISION(0x1p-52, 0x1p-23f)
#define SMALLEST_NORMAL BY_PRECISION(0x1p-1022, 0x1p-126f)
#define LARGEST BY_PRECISION(0x1.fffffffffffffp1023, 0x1.fffffep127f)

#define REAL(x) splat(LIT(x))
#define TAPE GLOBAL const u32 *
#define first_item() (work_item() * LANES)
