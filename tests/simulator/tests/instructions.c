/* The vendors' intrinsics, through the real compiler and the simulator, against plain C on the
 * host. plugins/prelude.c does the same for the mathematics library. */
#include "plugins/fixture.h"

enum { THREADS = 256, GROUP = 128 };

typedef uint32_t u32;
typedef int32_t i32;
typedef uint64_t u64;
typedef int64_t i64;

/* X(on the device, on the host). Thread t has the random words a, b and c, which also make A, B and
 * the double x. It is in this `lane` of a warp of W. */
/* clang-format off */
#define ON_BOTH(X) \
    X(__popc(a), __builtin_popcount(a)) \
    X(__clz(a >> b % 32), a >> b % 32 ? __builtin_clz(a >> b % 32) : 32) \
    X(__ffsll(A << b % 64), __builtin_ffsll((i64)(A << b % 64))) \
    X(__brev(a), reversed(a)) \
    X(__umulhi(a, b), (u64)a * b >> 32) \
    X(__mul64hi(A, B), (__int128)(i64)A * (i64)B >> 64) \
    X(__mul24(a, b), (i32)((i64)((i32)(a << 8) >> 8) * ((i32)(b << 8) >> 8))) \
    X(__funnelshift_r(a, b, c), (u32)(((u64)b << 32 | a) >> c % 32)) \
    X(__byte_perm(a, b, 0x5140), (a & 0xff) | (b & 0xff) << 8 | (a & 0xff00) << 8 | (b & 0xff00) << 16) \
    X(__longlong_as_double(A >> 2) < 1.5, (A >> 2) < 0x3ff8000000000000) \
    SAME(X, a >> 7 & 0x3ff) SAME(X, (i32)(a << 5) >> 20) SAME(X, a << b % 32 | a >> (32 - b % 32) % 32) \
    SAME(X, (i32)a / (i32)(b >> 20 | 1)) SAME(X, (i64)A % (i64)(c | 1)) SAME(X, A / 1000003) \
    SAME(X, (i64)A >> b % 64) SAME(X, (signed char)a * (short)b) \
    SAME(X, (i64)x) SAME(X, (i32)(float)(x / 1e6)) SAME(X, (u64)(float)(A >> 1)) SAME(X, (i64)(double)(i32)a) \
    SAME(X, (i64)floor(x)) SAME(X, (i64)rint(x)) SAME(X, (i64)fmin(x, c)) \
    X(fabs(sin(ldexp(x, b % 900)) - ((const double *)in)[3 * THREADS / 2 + t]) < 1e-15, 1) \
    X(split(A, a % 2 ? 3 : 5).high + split(B, 7).low, (A >> (a % 2 ? 3 : 5)) + (u32)(short)B) \
    X(fourth(in, t), word(t / 4 * 4) ^ word(t / 4 * 4 + 3)) \
    X(collatz(a % 1000 + 1), collatz(a % 1000 + 1)) \
    X(SHUFFLE(_xor, a, 5), word(t ^ 5)) \
    X(SHUFFLE(_up, a, 3), word(lane < 3 ? t : t - 3)) \
    X(SHUFFLE(_down, a, 3, 16), word(t % 16 >= 13 ? t : t + 3)) \
    X(SHUFFLE(, (double)a, b % W), word(t - lane + b % W)) \
    X(SHUFFLE(, a, 2, 8), word(t / 8 * 8 + 2)) \
    X(VOTE(ballot, a % 3 == 0), multiples_of_3(t - lane, W)) \
    X(VOTE(any, t == 70), t / W == 70 / W) \
    X(VOTE(all, t != 70), t / W != 70 / W) \
    X(shared_sum(a % 9), group_sum(t, 9)) \
    X(SWAPPED(atomicMax((i32 *)cell, (i32)b)), (u32)MAX((i32)a, (i32)b)) \
    X(SWAPPED(atomicMin(cell, b)), MIN(a, b)) \
    X(SWAPPED(atomicCAS(cell, a + t % 2, b)), t % 2 ? a : b) \
    X(SWAPPED(atomicXor(cell, b)), a ^ b) \
    X(SWAPPED(atomicExch(cell, b)), b)

#define ON_CUDA(X) \
    X(__syncthreads_count(a % 2), group_sum(t, 2)) \
    X(__syncthreads_or(t == 70), t < GROUP) \
    X(__funnelshift_lc(a, b, c % 40), ((u64)b << 32 | a) << MIN(c % 40, 32) >> 32) \
    X(__double2int_ru(x / 1e6), (i32)ceil(x / 1e6)) \
    X(__double2uint_rz(x), x < 0 ? 0 : x > UINT32_MAX ? UINT32_MAX : (u32)x) \
    X((i64)__double2float_rd(x), (i64)float_below(x)) \
    X(SWAPPED(atomicInc(cell, b)), a >= b ? 0 : a + 1) \
    X(lane < 16 ? __ballot_sync(0xffff, 1) : __activemask(), lane < 16 ? 0xffff : 0xffff0000)

#define SAME(X, expression) X(expression, expression)

#define COLLATZ \
    u32 collatz(u32 n) \
    { \
        u32 steps = 0; \
        for (; n != 1; steps++) \
            n = n % 2 ? 3 * n + 1 : n / 2; \
        return steps; \
    }
#define INPUTS \
    const u32 a = in[t], b = in[THREADS + t], c = in[2 * THREADS + t], lane = t % W; \
    const u64 A = (u64)c << 32 | a, B = (u64)a << 32 | b; \
    const double x = (double)(i64)A / (1 << 20);
/* clang-format on */

#define TEXT(...) #__VA_ARGS__
#define EXPANDED_TEXT(...) TEXT(__VA_ARGS__)
#define DEVICE_ROW(device, host) "out[row++ * THREADS + t] = (u64)(" #device ");\n"

static const char helpers[] = "#ifdef __HIP__\n"
                              "#define SHUFFLE(kind, ...) __shfl##kind(__VA_ARGS__)\n"
                              "#define VOTE(kind, x) __##kind(x)\n"
                              "#else\n"
                              "#define SHUFFLE(kind, ...) __shfl##kind##_sync(~0u, __VA_ARGS__)\n"
                              "#define VOTE(kind, x) __##kind##_sync(~0u, x)\n"
                              "#endif\n"
                              "#define SWAPPED(call) (*cell = a, (u32)call == a ? *cell : ~0ull)\n"
                              "OUTLINED " EXPANDED_TEXT(COLLATZ) TEXT(
                                  typedef struct {
                                      u64 high;
                                      short pad, low16;
                                      u32 low;
                                  } parts;
                                  OUTLINED parts split(u64 n, int by) {
                                      parts p = {n >> by, 1, (short)n, (u32)(short)n};
                                      return p;
                                  } typedef struct __attribute__((aligned(16))) { u32 at[4]; } four;
                                  FUNCTION u32 fourth(const u32 *in, u32 t) {
                                      const four v = ((const four *)in)[t / 4];
                                      return v.at[0] ^ v.at[3];
                                  } OUTLINED u32 shared_sum(u32 n) {
                                      SHARED u32 sum;
                                      sum = 0;
                                      group_barrier();
                                      atomicAdd(&sum, n);
                                      group_barrier();
                                      return sum;
                                  });

static const u32 *in;
static u32 warp_size;

static bool on_cuda(void)
{
    return strcmp(backend->name, "cuda") == 0;
}

static void write_source(sb_job *job)
{
    warp_size = job->traits->warp;
    sb_job_define(job, "W", warp_size);
    sb_job_define(job, "THREADS", THREADS);
    g_string_append_printf(job->source,
                           "%s KERNEL(rows, (const u32 *in, u64 *out, u32 *cells)) {\n"
                           "const u32 t = work_item(); u32 *cell = cells + t, row = 0; %s\n%s%s}",
                           helpers, EXPANDED_TEXT(INPUTS), ON_BOTH(DEVICE_ROW),
                           on_cuda() ? ON_CUDA(DEVICE_ROW) : "");
}

static void prepare(sb_job *job)
{
    sb_job_input(job, "in");
    sb_job_output(job, "out");
    sb_job_output(job, "cells");
}

static void run(sb_job *job)
{
    SB_LAUNCH(job, "rows", THREADS, GROUP, sb_arg_buffer(sb_job_input(job, "in")),
              sb_arg_buffer(sb_job_output(job, "out")), sb_arg_buffer(sb_job_output(job, "cells")));
}

static COLLATZ

    static u32
    word(u32 t)
{
    return in[t];
}

static u32 reversed(u32 a)
{
    u32 result = 0;
    for (int bit = 0; bit < 32; bit++)
        result |= (a >> bit & 1) << (31 - bit);
    return result;
}

static u64 multiples_of_3(u32 first, u32 count)
{
    u64 lanes = 0;
    for (u32 lane = 0; lane < count; lane++)
        lanes |= (u64)(word(first + lane) % 3 == 0) << lane;
    return lanes;
}

static u32 group_sum(u32 t, u32 modulus)
{
    u32 sum = 0;
    for (u32 i = 0; i < GROUP; i++)
        sum += word(t / GROUP * GROUP + i) % modulus;
    return sum;
}

static float float_below(double x)
{
    return (float)x <= x ? (float)x : nextafterf((float)x, -INFINITY);
}

static void expect(const char *expression, u32 t, u64 got, u64 wanted)
{
    if (got != wanted)
        fail_msg("%s in thread %u is %#lx, not %#lx", expression, t, got, wanted);
}

static void check_thread(const u64 *out, u32 t)
{
    const u32 W = warp_size;
    INPUTS
    size_t row = 0;
#define HOST_ROW(device, host) expect(#device, t, out[row++ * THREADS + t], (u64)(host));
    ON_BOTH(HOST_ROW)
    if (on_cuda()) {
        ON_CUDA(HOST_ROW)
    }
}

static void intrinsics_agree_with_the_host(G_GNUC_UNUSED void **state)
{
    sb_case *spec = case_new(SB_F64, THREADS);
    u32 *words = case_input(spec, "in", SB_I32, 5)->data;
    const u64 *out = case_output(spec, "out", SB_F64, 64)->data;
    case_output(spec, "cells", SB_I32, 1);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (u32 i = 0; i < 3 * THREADS; i++)
        words[i] = g_rand_int(random);
    in = words;
    for (u32 t = 0; t < THREADS; t++) {
        G_GNUC_UNUSED const u32 W = 1;
        INPUTS(void) lane, (void)B;
        ((double *)words)[3 * THREADS / 2 + t] = sin(ldexp(x, (int)(b % 900)));
    }
    run_case(spec);
    const char *arch = fact_of("architecture");
    assert_int_equal(warp_size, g_str_has_prefix(arch, "gfx9") ? 64 : 32);
    for (u32 t = 0; t < THREADS; t++)
        check_thread(out, t);
}

static void and_on_another_architecture(void **state)
{
    close_device(state);
    g_setenv("SIMULATE_CUDA", "sm_120", TRUE);
    g_setenv("SIMULATE_HIP", "gfx1030", TRUE);
    open_device(state);
    intrinsics_agree_with_the_host(state);
}

int main(void)
{
    test_driver.source = write_source;
    test_driver.prepare = prepare;
    test_driver.run = run;
    const struct CMUnitTest tests[] = {cmocka_unit_test(intrinsics_agree_with_the_host),
                                       cmocka_unit_test(and_on_another_architecture)};
    return cmocka_run_group_tests(tests, open_device, close_device);
}
