/* The device's roofs. The backend has defined CHAINS, BLOCK_BYTES, VECTOR_BYTES (0 for scalars)
 * and WITH_F64. Vectors are explicit, since OpenCL on a CPU does not find them by itself. */

#if VECTOR_BYTES
#define WIDE(type) type __attribute__((vector_size(VECTOR_BYTES)))
typedef WIDE(float) piece;
#else
#define WIDE(type) type
typedef struct {
    u32 words[4];
} __attribute__((aligned(16))) piece;
#endif

#define PIECES (BLOCK_BYTES / (int)sizeof(piece))

KERNEL(copy, (GLOBAL const piece *RESTRICT from, GLOBAL piece *RESTRICT to))
{
    for (i64 i = work_item() * PIECES, end = i + PIECES; i < end; i++)
        to[i] = from[i];
}

#if VECTOR_BYTES
/* A streaming store does not read the line that it replaces. */
KERNEL(stream, (GLOBAL const piece *RESTRICT from, GLOBAL piece *RESTRICT to))
{
    for (i64 i = work_item() * PIECES, end = i + PIECES; i < end; i++)
#if defined(__clang__)
        __builtin_nontemporal_store(from[i], to + i);
#elif defined(__AVX__)
        __asm__("vmovntps %1, %0" : "=m"(to[i]) : "v"(from[i]));
#else
        to[i] = from[i];
#endif
#if ON_CPU
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}
#endif

/* With a = b = 1, which the compiler cannot know, every chain counts its rounds. */
#define FMA_KERNEL(name, type)                                                                     \
    typedef WIDE(type) name##_vector;                                                              \
    KERNEL(name, (i32 rounds, float a, float b, GLOBAL name##_vector *sums))                       \
    {                                                                                              \
        name##_vector x[CHAINS], sum = sums[work_item()];                                          \
        UNROLL for (int c = 0; c < CHAINS; c++) x[c] = sum + (type)c;                              \
        for (i32 round = 0; round < rounds; round += 8) {                                          \
            UNROLL for (int k = 0; k < 8; k++)                                                     \
            {                                                                                      \
                UNROLL for (int c = 0; c < CHAINS; c++) x[c] = x[c] * (type)a + (type)b;           \
            }                                                                                      \
        }                                                                                          \
        UNROLL for (int c = 0; c < CHAINS; c++) sum += x[c];                                       \
        sums[work_item()] = sum;                                                                   \
    }

FMA_KERNEL(fma_f32, float)
#if WITH_F64
FMA_KERNEL(fma_f64, double)
#endif
