/* A value of each of PTX's types, to and from the 64 bits of a slot. A reader looks only at the
 * bits of its type. */
#ifndef SB_TESTS_SIMULATOR_VALUES_H
#define SB_TESTS_SIMULATOR_VALUES_H

#include <float.h>
#include <math.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;
typedef float f32;
typedef double f64;
typedef uint64_t pred;

#define SIM_INTEGER(T)                                                                             \
    static inline T get_##T(u64 bits)                                                              \
    {                                                                                              \
        return (T)bits;                                                                            \
    }                                                                                              \
    static inline u64 put_##T(T value)                                                             \
    {                                                                                              \
        return (u64)value;                                                                         \
    }

#define SIM_REAL(T, Bits)                                                                          \
    typedef union {                                                                                \
        T value;                                                                                   \
        Bits bits;                                                                                 \
    } T##_bits;                                                                                    \
    static inline T get_##T(u64 bits)                                                              \
    {                                                                                              \
        return (T##_bits){.bits = (Bits)bits}.value;                                               \
    }                                                                                              \
    static inline u64 put_##T(T value)                                                             \
    {                                                                                              \
        return (T##_bits){.value = value}.bits;                                                    \
    }

SIM_INTEGER(u8)
SIM_INTEGER(u16)
SIM_INTEGER(u32)
SIM_INTEGER(u64)
SIM_INTEGER(s8)
SIM_INTEGER(s16)
SIM_INTEGER(s32)
SIM_INTEGER(s64)
SIM_REAL(f32, u32)
SIM_REAL(f64, u64)

static inline pred get_pred(u64 bits)
{
    return bits & 1;
}

static inline u64 put_pred(pred value)
{
    return value;
}

static inline f32 flush(f32 x)
{
    return fabsf(x) < FLT_MIN ? copysignf(0, x) : x;
}

#endif
