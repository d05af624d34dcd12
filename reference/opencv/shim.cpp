#include "shim.h"

#include <opencv2/core.hpp>

#include <string>

const char *sb_opencv_build(void)
{
    static std::string build;
    const std::string all = cv::getBuildInformation();
    const size_t label = all.find("Lapack:");
    const size_t start = all.find_first_not_of(' ', label + strlen("Lapack:"));
    build = "OpenCV " + cv::getVersionString() + ", LAPACK " +
            (label == std::string::npos ? "NO" : all.substr(start, all.find('\n', start) - start));
    return build.c_str();
}

sb_status sb_opencv_invert(const sb_array *a, void *values, const sb_array *x, int threads,
                           sb_error *err)
{
    try {
        const int type = a->type == SB_F64 ? CV_64F : CV_32F;
        const cv::Mat from(static_cast<int>(a->rows), static_cast<int>(a->cols), type, values);
        cv::Mat to(from.cols, from.rows, type, x->data);
        cv::setNumThreads(threads);
        cv::invert(from, to, cv::DECOMP_SVD);
        return SB_OK;
    } catch (const std::exception &failure) {
        return sb_fail(err, SB_ERR_FAILED, "OpenCV: %s", failure.what());
    }
}
