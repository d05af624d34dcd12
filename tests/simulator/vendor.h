/* driver.c and compiler.c are each built twice, for CUDA and for HIP. */
#ifndef SB_TESTS_SIMULATOR_VENDOR_H
#define SB_TESTS_SIMULATOR_VENDOR_H

/* First, since HIP's headers need bool, and define a __noinline__ that breaks GLib's. */
#include "simulator.h"

#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>
#include <hip/hiprtc.h>
#define BY_VENDOR(cuda, hip) hip
#else
#include <cuda.h>
#include <nvrtc.h>
#define BY_VENDOR(cuda, hip) cuda
#endif

#endif
