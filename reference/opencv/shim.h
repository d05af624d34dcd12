/* The C face of the one C++ file. */
#ifndef SB_REFERENCE_OPENCV_SHIM_H
#define SB_REFERENCE_OPENCV_SHIM_H

#include <solvebench/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The version, and the LAPACK that it was built with: without one, its SVD is far slower. */
const char *sb_opencv_build(void);
/* cv::invert with DECOMP_SVD, from an array of a's shape into x. */
sb_status sb_opencv_invert(const sb_array *a, void *values, const sb_array *x, int threads,
                           sb_error *err);

#ifdef __cplusplus
}
#endif

#endif
