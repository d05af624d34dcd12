/* Named numbers about one case, in the order in which they were first set. */
#ifndef SB_BASE_METRICS_H
#define SB_BASE_METRICS_H

#include "base/base.h"

/* A GArray of sb_setting whose names are interned. Free it with g_array_unref. */
typedef GArray sb_metrics;

sb_metrics *sb_metrics_new(void);
void sb_metrics_set(sb_metrics *metrics, const char *name, double value);
/* NaN for a name that was never set. */
double sb_metrics_get(const sb_metrics *metrics, const char *name);

#endif
