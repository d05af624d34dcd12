/* A problem's parameters, and their values over a batch. */
#ifndef SB_MODEL_PARAMETERS_H
#define SB_MODEL_PARAMETERS_H

#include "base/base.h"

typedef enum sb_distribution {
    SB_FIXED,      /* a */
    SB_UNIFORM,    /* From a to b. */
    SB_LOGUNIFORM, /* From a to b. */
    SB_LOGNORMAL,  /* Median a; b is the standard deviation of the logarithm. */
    SB_CHOICE,
    SB_SWEEP,         /* Evenly from a to b over the batch. */
    SB_SHUFFLED_SWEEP /* The same values in a random order. */
} sb_distribution;

typedef enum sb_scale {
    SB_SCALE_CONSTANT,
    SB_SCALE_LINEAR,
    SB_SCALE_LOG,
    SB_SCALE_DISCRETE
} sb_scale;

typedef struct sb_parameter {
    const char *name;
    sb_distribution distribution;
    double a, b, nominal;
    const double *choices;
    uint32_t choice_count;
} sb_parameter;

/* Sorted by name. That is their order in every `p` array and among a graph's inputs. */
typedef struct sb_parameters {
    uint32_t count;
    const sb_parameter *items;
    const char *const *names; /* NULL-terminated. */
    const double *nominal;
} sb_parameters;

/* The value for an item, counted from 0, in a batch of `size`. It does not depend on the other
 * parameters, nor, unless it is a sweep, on the size. */
double sb_parameter_value(const sb_parameter *parameter, uint64_t seed, uint64_t item,
                          uint64_t size);
sb_scale sb_parameter_scale(const sb_parameter *parameter);
/* Of an even number of choices, the lower middle one. */
double sb_parameter_median(const sb_parameter *parameter);

/* Every parameter's value for one item. */
void sb_parameters_draw(const sb_parameters *parameters, uint64_t seed, uint64_t item,
                        uint64_t size, double *p);

#endif
