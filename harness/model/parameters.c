#include "model/parameters.h"

#include "base/random.h"

/* Each name has its own stream (its FNV-1a hash), so fixing one parameter leaves the rest alone. */
static uint64_t stream_of(const char *name)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *name != '\0'; name++)
        hash = (hash ^ (unsigned char)*name) * UINT64_C(0x100000001b3);
    return hash;
}

/* A permutation of 0 to size - 1: a Feistel network, repeated until the result is in range. */
static uint64_t shuffle(uint64_t seed, uint64_t stream, uint64_t item, uint64_t size)
{
    unsigned half = (g_bit_storage(size - 1) + 1) / 2;
    uint64_t mask = (UINT64_C(1) << half) - 1;
    do {
        for (uint64_t round = 0; round < 4; round++) {
            uint64_t low = item & mask;
            item =
                low << half | ((item >> half ^ sb_random_bits(seed, stream + round, low)) & mask);
        }
    } while (item >= size);
    return item;
}

static double between(double a, double b, double fraction)
{
    return fraction == 1 ? b : a + (b - a) * fraction;
}

double sb_parameter_value(const sb_parameter *parameter, uint64_t seed, uint64_t item,
                          uint64_t size)
{
    uint64_t stream = stream_of(parameter->name);
    double a = parameter->a;
    double b = parameter->b;
    switch (parameter->distribution) {
    case SB_UNIFORM:
        return between(a, b, sb_random_unit(seed, stream, item));
    case SB_LOGUNIFORM:
        return a * pow(b / a, sb_random_unit(seed, stream, item));
    case SB_LOGNORMAL:
        return a * exp(b * sb_random_normal(seed, stream, item));
    case SB_CHOICE:
        return parameter->choices[sb_random_bits(seed, stream, item) % parameter->choice_count];
    case SB_SWEEP:
    case SB_SHUFFLED_SWEEP:
        if (size < 2 || item >= size)
            return parameter->nominal;
        if (parameter->distribution == SB_SHUFFLED_SWEEP)
            item = shuffle(seed, stream, item, size);
        return between(a, b, (double)item / (double)(size - 1));
    default:
        return a;
    }
}

sb_scale sb_parameter_scale(const sb_parameter *parameter)
{
    switch (parameter->distribution) {
    case SB_FIXED:
        return SB_SCALE_CONSTANT;
    case SB_LOGUNIFORM:
    case SB_LOGNORMAL:
        return SB_SCALE_LOG;
    case SB_CHOICE:
        return SB_SCALE_DISCRETE;
    default:
        return SB_SCALE_LINEAR;
    }
}

static int compare_reals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double sb_parameter_median(const sb_parameter *parameter)
{
    switch (parameter->distribution) {
    case SB_FIXED:
    case SB_LOGNORMAL:
        return parameter->a;
    case SB_LOGUNIFORM: {
        double product = parameter->a * parameter->b;
        return isnormal(product) ? sqrt(product) : sqrt(parameter->a) * sqrt(parameter->b);
    }
    case SB_CHOICE: {
        g_autofree double *sorted =
            g_memdup2(parameter->choices, parameter->choice_count * sizeof(double));
        qsort(sorted, parameter->choice_count, sizeof(double), compare_reals);
        return sorted[(parameter->choice_count - 1) / 2];
    }
    default:
        return parameter->a / 2 + parameter->b / 2;
    }
}

void sb_parameters_draw(const sb_parameters *parameters, uint64_t seed, uint64_t item,
                        uint64_t size, double *p)
{
    for (uint32_t i = 0; i < parameters->count; i++)
        p[i] = sb_parameter_value(&parameters->items[i], seed, item, size);
}
