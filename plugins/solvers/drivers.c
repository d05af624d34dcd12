/* The families of the built-in backends. */
#include "device/driver.h"

extern const sb_driver sb_nonlinear_driver;
extern const sb_driver sb_ode_driver;
extern const sb_driver sb_fem_driver;
extern const sb_driver sb_pinv_driver;
extern const sb_driver sb_interval_driver;

const sb_driver *const sb_drivers[] = {
    &sb_nonlinear_driver, &sb_ode_driver,      &sb_fem_driver,
    &sb_pinv_driver,      &sb_interval_driver, NULL,
};
