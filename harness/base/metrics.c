#include "base/metrics.h"

#include <math.h>

sb_metrics *sb_metrics_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(sb_setting));
}

static sb_setting *find(const sb_metrics *metrics, const char *name)
{
    for (guint i = 0; i < metrics->len; i++)
        if (strcmp(g_array_index(metrics, sb_setting, i).name, name) == 0)
            return &g_array_index(metrics, sb_setting, i);
    return NULL;
}

void sb_metrics_set(sb_metrics *metrics, const char *name, double value)
{
    sb_setting *known = find(metrics, name);
    if (known != NULL) {
        known->value = value;
        return;
    }
    sb_setting metric = {g_intern_string(name), value};
    g_array_append_val(metrics, metric);
}

double sb_metrics_get(const sb_metrics *metrics, const char *name)
{
    const sb_setting *known = find(metrics, name);
    return known != NULL ? known->value : (double)NAN;
}
