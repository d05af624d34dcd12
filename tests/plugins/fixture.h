/* A built-in backend linked into a test, and a host that remembers what it is told. */
#ifndef SB_TESTS_PLUGINS_FIXTURE_H
#define SB_TESTS_PLUGINS_FIXTURE_H

#include "support/support.h"

#include "device/driver.h"

extern const sb_host test_host;

/* NaN, or "", for what was never reported. */
double metric_of(const char *name);
const char *fact_of(const char *key);
/* What has been printed since the last call. */
const char *take_printed(void);

/* The backend has one family, "test", with one method, "hooks". A test sets the hooks. */
extern sb_driver test_driver;
extern const sb_backend *backend;
extern void *device;

/* For cmocka's groups. If there is no device, `device` stays NULL. */
int open_device(void **state);
int close_device(void **state);
void need_device(void);

/* Its arrays are zeroed, and live until the program ends, as it does. */
sb_case *case_new(sb_type precision, uint64_t size);
sb_array *case_input(sb_case *spec, const char *name, sb_type type, uint64_t rows);
sb_array *case_output(sb_case *spec, const char *name, sb_type type, uint64_t rows);
void case_option(sb_case *spec, const char *key, const char *value);

double element(const sb_array *array, uint64_t row, uint64_t col);
void set_element(const sb_array *array, uint64_t row, uint64_t col, double value);

/* Each asserts success. A sample returns the device's time, or 0. */
void *start_job(const sb_case *spec);
double sample_job(void *job, const sb_case *spec);
void run_case(const sb_case *spec);

#define assert_ok(call, err)                                                                       \
    do {                                                                                           \
        if ((call) != SB_OK)                                                                       \
            fail_msg("%s", (err).message);                                                         \
    } while (0)

#endif
