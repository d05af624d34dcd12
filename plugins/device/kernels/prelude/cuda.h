/* NVRTC and hipRTC, whose languages agree in all that is used here. */

typedef unsigned char u8;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;

#define FUNCTION static __device__ inline __attribute__((always_inline))
#define OUTLINED static __device__ __attribute__((noinline))
#define KERNEL(name, parameters) extern "C" __global__ void name parameters
#define GROUP_KERNEL(name, size, parameters)                                                       \
    extern "C" __global__ void __launch_bounds__(size) name parameters
#define GLOBAL
#define CONSTANT static __device__ const
#define SHARED __shared__
#define IN_SHARED
#define RESTRICT __restrict__
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define LIBM(name) BY_PRECISION(name, name##f)

#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#endif
#ifndef NAN
#define NAN __int_as_float(0x7fc00000)
#endif

#define work_item() ((i64)blockIdx.x * blockDim.x + threadIdx.x)
#define work_items() ((i64)gridDim.x * blockDim.x)
#define group_id() ((i64)blockIdx.x)
#define group_count() ((i64)gridDim.x)
#define local_id() ((int)threadIdx.x)
#define local_size() ((int)blockDim.x)
#define group_barrier() __syncthreads()

#define atomic_add_u32(counter, amount) atomicAdd((counter), (u32)(amount))
#define atomic_add_scalar(to, amount) ((void)atomicAdd((to), (scalar)(amount)))
#define atomic_add_shared atomic_add_scalar

#if defined(__HIP__) && STRICT && !F64
/* hipRTC 5 links a square root that is not correctly rounded and ignores subnormals, whatever the
 * flags. Rounding a double's root again is exact. */
#define r_sqrt(x) ((float)sqrt((double)splat(x)))
#endif

#ifndef __HIP__
/* Since Volta, NVIDIA's threads need not meet again after a branch. A vote makes them. */
#define any_in_warp(x) __any_sync(0xffffffffu, x)

#define DIRECTED_ROUNDING 1
#define SB_ROUNDED(op, mode) BY_PRECISION(__d##op##_##mode, __f##op##_##mode)
#define add_down SB_ROUNDED(add, rd)
#define add_up SB_ROUNDED(add, ru)
#define sub_down SB_ROUNDED(sub, rd)
#define sub_up SB_ROUNDED(sub, ru)
#define mul_down SB_ROUNDED(mul, rd)
#define mul_up SB_ROUNDED(mul, ru)
#define div_down SB_ROUNDED(div, rd)
#define div_up SB_ROUNDED(div, ru)
#define sqrt_down SB_ROUNDED(sqrt, rd)
#define sqrt_up SB_ROUNDED(sqrt, ru)
#define fma_down BY_PRECISION(__fma_rd, __fmaf_rd)
#define fma_up BY_PRECISION(__fma_ru, __fmaf_ru)
#define fnma_down(a, b, c) fma_down(-(a), b, c)
#define fnma_up(a, b, c) fma_up(-(a), b, c)
#endif
