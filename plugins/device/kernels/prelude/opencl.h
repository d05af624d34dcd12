/* OpenCL C 1.2. */

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#if STRICT
#pragma OPENCL FP_CONTRACT OFF
#endif

typedef uchar u8;
typedef ushort u16;
typedef int i32;
typedef uint u32;
typedef long i64;
typedef ulong u64;

#define FUNCTION static inline __attribute__((always_inline))
#define OUTLINED static __attribute__((noinline))
#define KERNEL(name, parameters) __kernel void name parameters
#define GROUP_KERNEL(name, size, parameters)                                                       \
    __kernel __attribute__((reqd_work_group_size(size, 1, 1))) void name parameters
#define GLOBAL __global
#define CONSTANT __constant
#define SHARED __local
#define IN_SHARED __local
#define RESTRICT restrict
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define LIBM(name) name

#define work_item() ((i64)get_global_id(0))
#define work_items() ((i64)get_global_size(0))
#define group_id() ((i64)get_group_id(0))
#define group_count() ((i64)get_num_groups(0))
#define local_id() ((int)get_local_id(0))
#define local_size() ((int)get_local_size(0))
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define atomic_add_u32(counter, amount) atomic_add((counter), (u32)(amount))

/* A stale first guess only costs another round. Oclgrind reports the read as a race. */
#ifdef ON_OCLGRIND
#define SB_FIRST_GUESS(pointer) 0
#else
#define SB_FIRST_GUESS(pointer) *(pointer)
#endif
#define SB_ATOMIC_ADD(name, space, type, word, swap)                                               \
    FUNCTION void name(space type *to, type amount)                                                \
    {                                                                                              \
        word seen = SB_FIRST_GUESS((volatile space word *)to), guess;                              \
        do {                                                                                       \
            guess = seen;                                                                          \
            seen = swap((volatile space word *)to, guess, as_##word(as_##type(guess) + amount));   \
        } while (seen != guess);                                                                   \
    }

#if !F64
SB_ATOMIC_ADD(atomic_add_scalar, __global, float, uint, atomic_cmpxchg)
SB_ATOMIC_ADD(atomic_add_shared, __local, float, uint, atomic_cmpxchg)
#elif defined(cl_khr_int64_base_atomics)
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
SB_ATOMIC_ADD(atomic_add_scalar, __global, double, ulong, atom_cmpxchg)
SB_ATOMIC_ADD(atomic_add_shared, __local, double, ulong, atom_cmpxchg)
#endif
