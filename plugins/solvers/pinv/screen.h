/* For the pinv peers: the steps on the host before and after a library's SVD. */
#ifndef SB_SOLVERS_PINV_SCREEN_H
#define SB_SOLVERS_PINV_SCREEN_H

#include <solvebench/pinv.h>
#include <solvebench/plugin.h>

#include <stdbool.h>

/* Answers a matrix that is empty, zero or not finite, and returns false. Otherwise the library
 * should get 2^-exponent times the matrix, where the exponent is 0 unless the scale is extreme. */
bool sb_pinv_screen(const sb_case *spec, int *exponent);
/* Copies an array's entries, times 2^exponent. */
void sb_pinv_rescale(const sb_array *from, int exponent, void *to);
/* Scales the output back, and writes the status, or SB_PINV_OVERFLOW. */
void sb_pinv_conclude(const sb_case *spec, int exponent, sb_pinv_status status);

#endif
