/* With two OpenCL drivers installed, the process that compiles holds only the chosen one. */
#include "support/support.h"

#define SECOND_DRIVER "/usr/lib/oclgrind/liboclgrind-rt-icd.so"

/* Solves a problem on a device, and returns the drivers that the compiling process had loaded. The
 * dynamic linker keeps a log for each process, and a child that only forks writes to its parent's,
 * so lines are told apart by the process number that starts them. */
static const char *drivers_loaded(const char *vendors, const char *selector)
{
    const char *log = scratch_path("linker");
    assert_exit(
        shell("OCL_ICD_VENDORS=%s LD_DEBUG=files LD_DEBUG_OUTPUT=%s solvebench solve square "
              "--size 8 --backend opencl:%s",
              vendors, log, selector),
        0);
    return shell("worker=$(grep -h 'calling init: .*/opencl.so' %s.* | awk '{ print $1 }' | tail "
                 "-1)\n"
                 "cat %s.* | awk -v worker=$worker '$1 == worker && /calling init:/' |\n"
                 "grep -oE 'libpocl[.]so|liboclgrind-rt-icd' | sort -u",
                 log, log)
        ->out;
}

static void only_the_chosen_driver_is_loaded(void **state)
{
    (void)state;
    need_backend("opencl");
    const char *vendors = scratch_path("vendors");
    if (shell("mkdir %s && cp /etc/OpenCL/vendors/pocl.icd %s && ls " SECOND_DRIVER
              " > %s/oclgrind.icd",
              vendors, vendors, vendors)
            ->status != 0) {
        print_message("skipped: PoCL and Oclgrind are not both installed\n");
        skip();
    }
    /* Oclgrind calls its device a GPU, so the loader lists it first. */
    assert_string_equal(drivers_loaded(vendors, "gpu"), "liboclgrind-rt-icd\n");
    assert_string_equal(drivers_loaded(vendors, "1"), "libpocl.so\n");

    const ran *missing =
        shell("OCL_ICD_VENDORS=%s solvebench solve boggs --backend opencl:2", vendors);
    assert_int_not_equal(missing->status, 0);
    assert_contains(missing->err, "OpenCL has 0 (Oclgrind");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_the_chosen_driver_is_loaded)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
