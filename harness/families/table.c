#include "families/family.h"

extern const sb_family sb_nonlinear_family;
extern const sb_family sb_ode_family;
extern const sb_family sb_fem_family;
extern const sb_family sb_pinv_family;
extern const sb_family sb_interval_family;

const sb_family *const sb_families[] = {
    &sb_nonlinear_family, &sb_ode_family,      &sb_fem_family,
    &sb_pinv_family,      &sb_interval_family, NULL,
};
