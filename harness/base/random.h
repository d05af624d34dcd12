/* Counter-based random numbers: a value depends only on (seed, stream, index), so inputs are the
 * same on every machine, in any order of generation, and for any size of batch. */
#ifndef SB_BASE_RANDOM_H
#define SB_BASE_RANDOM_H

#include <glib.h>
#include <math.h>
#include <stdint.h>

/* One step of SplitMix64 (Steele, Lea and Flood, 2014). */
static inline uint64_t sb_splitmix64(uint64_t *state)
{
    uint64_t z = *state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31);
}

static inline uint64_t sb_random_bits(uint64_t seed, uint64_t stream, uint64_t index)
{
    uint64_t state = sb_splitmix64(&seed) ^ stream;
    state = sb_splitmix64(&state) ^ index;
    return sb_splitmix64(&state);
}

/* Uniform on [0, 1). */
static inline double sb_random_unit(uint64_t seed, uint64_t stream, uint64_t index)
{
    return (double)(sb_random_bits(seed, stream, index) >> 11) * 0x1p-53;
}

/* Standard normal, by Box and Muller. */
static inline double sb_random_normal(uint64_t seed, uint64_t stream, uint64_t index)
{
    double radius = sqrt(-2 * log(1 - sb_random_unit(seed, stream, 2 * index)));
    return radius * cos(2 * G_PI * sb_random_unit(seed, stream, 2 * index + 1));
}

#endif
