/* What the files of the opencl backend share. */
#ifndef SB_OPENCL_OPENCL_H
#define SB_OPENCL_OPENCL_H

#include "device/device.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#define SB_OPENCL_FLAGS "-cl-std=CL1.2 -w"

struct sb_device {
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    cl_mem tick;      /* The timer's commands write to it. */
    cl_event started; /* Or NULL. */
    cl_mem staging;   /* Or NULL. The host has it at `mapped`. */
    void *mapped;
    bool exact_f32_division, oclgrind;
    char *identity; /* For the cache's key. NULL if our cache is not to be used. */
    char nvml_address[32];
};

/* A property of 64 bits, or 0 if the device lacks it; and one that is text, to be freed. */
cl_ulong sb_opencl_number(cl_device_id id, cl_device_info name);
char *sb_opencl_text(cl_device_id id, cl_device_info name);

/* Finds a device by its number, "gpu", "cpu" or "". It must be the process's first use of OpenCL.
 */
sb_status sb_opencl_select(const char *selector, cl_device_id *id, sb_error *err);

/* SB_OK for CL_SUCCESS, and otherwise a message that says what failed. */
sb_status sb_opencl_check(cl_int code, const char *what, sb_error *err);

#endif
