/* The eigen peer's two families. Each compiles Eigen's templates for the case's own sizes. */
#ifndef SB_REFERENCE_EIGEN_H
#define SB_REFERENCE_EIGEN_H

#include <solvebench/kit.h>

/* Meson defines EIGEN_RELEASE and EIGEN_FOLDER. The release is there for the cache's key. */
#define EIGEN_FLAGS "-DNDEBUG -DRELEASE=" EIGEN_RELEASE " -isystem '" EIGEN_FOLDER "'"

sb_status newton_create(const sb_host *host, const sb_case *spec, void **job, sb_error *err);
sb_status pinv_create(const sb_host *host, const sb_case *spec, void **created, sb_error *err);
void pinv_run(void *handle);

#endif
