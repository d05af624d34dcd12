/* The start of every program. The backend has defined F64, LANES, ON_CPU and STRICT.
 * docs/kernels.md lists the vocabulary. */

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
