/* The host compiler: gcc or clang. It reads no header, which keeps compilation short. */

typedef __UINT8_TYPE__ u8;
typedef __UINT16_TYPE__ u16;
typedef __INT32_TYPE__ i32;
typedef __UINT32_TYPE__ u32;
typedef __INT64_TYPE__ i64;
typedef __UINT64_TYPE__ u64;

#define FUNCTION static inline __attribute__((always_inline, unused))
#define OUTLINED static __attribute__((noinline, unused))
#define GLOBAL
#define CONSTANT static const
#define RESTRICT __restrict__
#define UNROLL _Pragma("GCC unroll 64")
#define NO_UNROLL _Pragma("GCC unroll 1")
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define LIBM(name) BY_PRECISION(__builtin_##name, __builtin_##name##f)

#define work_item() sb_work_item
#define work_items() sb_work_items

/* The layout of the host's sb_arg. */
typedef struct {
    union {
        void *native;
        i32 as_i32;
        i64 as_i64;
        float as_f32;
        double as_f64;
    };
    __SIZE_TYPE__ bytes;
} sb_arg;

/* Picks a member by a parameter's declaration, which is legal only within a function's type. */
/* clang-format off */
#define SB_ARG(i, declaration)                                                                     \
    _Generic((void (*)(declaration))0,                                                             \
        void (*)(i32): args[i].as_i32, void (*)(u32): args[i].as_i32,                              \
        void (*)(i64): args[i].as_i64, void (*)(u64): args[i].as_i64,                              \
        void (*)(float): args[i].as_f32, void (*)(double): args[i].as_f64,                         \
        default: args[i].native)
#define SB_ARGS_1(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_2(i + 1, __VA_ARGS__))
#define SB_ARGS_2(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_3(i + 1, __VA_ARGS__))
#define SB_ARGS_3(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_4(i + 1, __VA_ARGS__))
#define SB_ARGS_4(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_5(i + 1, __VA_ARGS__))
#define SB_ARGS_5(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_6(i + 1, __VA_ARGS__))
#define SB_ARGS_6(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_7(i + 1, __VA_ARGS__))
#define SB_ARGS_7(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_8(i + 1, __VA_ARGS__))
#define SB_ARGS_8(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_9(i + 1, __VA_ARGS__))
#define SB_ARGS_9(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_10(i + 1, __VA_ARGS__))
#define SB_ARGS_10(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_11(i + 1, __VA_ARGS__))
#define SB_ARGS_11(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_12(i + 1, __VA_ARGS__))
#define SB_ARGS_12(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_13(i + 1, __VA_ARGS__))
#define SB_ARGS_13(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_14(i + 1, __VA_ARGS__))
#define SB_ARGS_14(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_15(i + 1, __VA_ARGS__))
#define SB_ARGS_15(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_16(i + 1, __VA_ARGS__))
#define SB_ARGS_16(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_17(i + 1, __VA_ARGS__))
#define SB_ARGS_17(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_18(i + 1, __VA_ARGS__))
#define SB_ARGS_18(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_19(i + 1, __VA_ARGS__))
#define SB_ARGS_19(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_20(i + 1, __VA_ARGS__))
#define SB_ARGS_20(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_21(i + 1, __VA_ARGS__))
#define SB_ARGS_21(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_22(i + 1, __VA_ARGS__))
#define SB_ARGS_22(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_23(i + 1, __VA_ARGS__))
#define SB_ARGS_23(i, d, ...) SB_ARG(i, d) __VA_OPT__(, SB_ARGS_24(i + 1, __VA_ARGS__))
#define SB_ARGS_24(i, d) SB_ARG(i, d)
/* clang-format on */
#define SB_ARGS(...) SB_ARGS_1(0, __VA_ARGS__)
#define SB_LIST(...) __VA_ARGS__

/* The exported function runs a range of work items, with the body inlined into its loop. */
#define KERNEL(name, parameters)                                                                   \
    FUNCTION void name##_body(i64 sb_work_item, i64 sb_work_items, SB_LIST parameters);            \
    void sb_kernel_##name(const sb_arg *RESTRICT args, i64 begin, i64 end, i64 total)              \
    {                                                                                              \
        for (i64 i = begin; i < end; i++)                                                          \
            name##_body(i, total, SB_ARGS parameters);                                             \
    }                                                                                              \
    FUNCTION void name##_body(i64 sb_work_item, i64 sb_work_items, SB_LIST parameters)

#define lowest_bit(n) __builtin_ctzll(n)

#define atomic_add_u32(counter, amount) __atomic_fetch_add((counter), (amount), __ATOMIC_RELAXED)

#define atomic_add_scalar(to, amount)                                                              \
    do {                                                                                           \
        scalar *sb_to = (to), sb_amount = (amount), sb_old, sb_new;                                \
        __atomic_load(sb_to, &sb_old, __ATOMIC_RELAXED);                                           \
        do                                                                                         \
            sb_new = sb_old + sb_amount;                                                           \
        while (!__atomic_compare_exchange(sb_to, &sb_old, &sb_new, 1, __ATOMIC_RELAXED,            \
                                          __ATOMIC_RELAXED));                                      \
    } while (0)
