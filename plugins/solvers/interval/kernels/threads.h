/* The straight-line kernel of a device with work-groups. A work item takes one box. The driver
 * defines PLACES, the values that each may park in shared memory, and CODE_GROUP. */
#include "batch.h"

#if PLACES > 0
#define STRAIGHT_KERNEL(parameters) GROUP_KERNEL(fast, CODE_GROUP, parameters)
/* Volatile, or the compiler would keep each value in its registers after all. */
#define DECLARE_PLACES volatile SHARED scalar places[PLACES * FAST_FIELDS * CODE_GROUP]
#define PLACE(place, field) places[((place)*FAST_FIELDS + (field)) * CODE_GROUP + local_id()]
#define FETCH(place) fast_of(PLACE(place, 0), POINT ? 0 : PLACE(place, !POINT))
#define PARK(place, x)                                                                             \
    PLACE(place, 0) = (x).lo;                                                                      \
    if (!POINT)                                                                                    \
    PLACE(place, !POINT) = UPPER(x)
#else
#define STRAIGHT_KERNEL(parameters) KERNEL(fast, parameters)
#define DECLARE_PLACES
#endif

#define BEGIN_COMPILED                                                                             \
    STRAIGHT_KERNEL((BATCH_PARAMETERS))                                                            \
    {                                                                                              \
        DECLARE_PLACES;                                                                            \
        const i64 item = work_item();                                                              \
        if (item >= count)                                                                         \
            return;                                                                                \
        const mask valid = 1;                                                                      \
        const int aligned = 0;                                                                     \
        mask ok = 1;
#define SEND(row)
#define RESULT OUTPUT
#define END_COMPILED                                                                               \
    FINISH(ok);                                                                                    \
    }
