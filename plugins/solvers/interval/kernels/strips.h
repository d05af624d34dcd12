/* The straight-line kernel of a CPU. A work item takes a strip of the batch, a vector each turn.
 *
 * Each vector writes a cache line to every row of `lo` and of `hi`, and that can cost more than the
 * arithmetic. Most results appear together, near the end. If the batch's size is a power of two,
 * their lines also queue for the same part of the caches and the memory. So RESULT only holds them.
 * The SENDs, which lie evenly through the code, write `lo` one turn later and `hi` two.
 *
 * The driver defines ROWS, and ALIGNED if the batch is whole vectors. */
#include "batch.h"

/* With more rows, what is held would fill the caches and the stack. */
#define HOLDS (ROWS <= 256)

/* Field 0 is `lo` and field 1 is `hi`. Each has a plane of ROWS vectors for this turn, and one for
 * every turn of its delay. */
#define DELAY(field) ((field) + 1)
#define EACH_FIELD UNROLL for (int field = 0; field < FAST_FIELDS; field++)
enum { PLANES = 5 };

typedef struct {
    i64 count, first; /* Boxes in the batch, and the strip's first. */
    scalar *rows[2];
    real *held;
} strip;

FUNCTION real *plane(const strip *s, int field, u32 turn)
{
    return s->held + (2 * field + turn % (DELAY(field) + 1)) * ROWS;
}

/* Where one turn's results and sendings go. */
typedef struct {
    real *filling[2];
    const real *due[2];
    scalar *to[2];
    i64 offset; /* Of the next row. */
} post;

/* Until something is due, the first vector's place takes what the plane holds, and is written
 * again.
 */
FUNCTION post begin_turn(const strip *s, u32 turn)
{
    post p = {0};
    EACH_FIELD
    {
        const i64 due = turn > DELAY(field) ? turn - DELAY(field) : 0;
        p.filling[field] = plane(s, field, turn);
        p.due[field] = plane(s, field, turn + 1);
        p.to[field] = s->rows[field] + s->first + due * LANES;
    }
    return p;
}

/* Only a strip's last vector can be partial, and so the first only if it is the last too. */
FUNCTION void send(const strip *s, post *p, int row)
{
    const mask valid = ALIGNED ? mask_if(1) : first_lanes(s->count - s->first);
    EACH_FIELD write_row(p->to[field] + p->offset, p->due[field][row], valid, ALIGNED);
    p->offset += s->count;
    /* Or gcc would keep a table of all the offsets. A volatile statement also ends its search for
     * instructions to combine, whose time grows with the square of the code between. */
    __asm__ volatile("" : "+r"(p->offset));
}

FUNCTION void drain(const strip *s, u32 turns)
{
    for (int field = 0; HOLDS && field < FAST_FIELDS; field++)
        for (u32 turn = turns > DELAY(field) ? turns - DELAY(field) : 0; turn < turns; turn++) {
            const i64 item = s->first + (i64)turn * LANES;
            for (i64 row = 0; row < ROWS; row++)
                write_row(s->rows[field] + row * s->count + item, plane(s, field, turn)[row],
                          first_lanes(s->count - item), ALIGNED);
        }
    end_streams();
}

/* A store to a new page waits for its translation, and holds up the stores behind it. So the rows
 * take turns to touch their next page. */
FUNCTION void touch_pages(const strip *s, i64 turn)
{
    enum { PAGE_ITEMS = 4096 / sizeof(scalar), PAGE_TURNS = PAGE_ITEMS / LANES };
    const i64 item = s->first + turn * LANES + PAGE_ITEMS;
    for (i64 row = turn % PAGE_TURNS; item < s->count && row < ROWS; row += PAGE_TURNS)
        EACH_FIELD prefetch_far(s->rows[field] + row * s->count + item);
}

#if HOLDS
#define SEND(row) send(&own, &mail, row)
#define RESULT(row, x) EACH_FIELD mail.filling[field][row] = field == 0 ? (x).lo : UPPER(x)
#else
#define SEND(row) __asm__ volatile("")
#define RESULT OUTPUT
#endif

#define BEGIN_COMPILED                                                                             \
    KERNEL(fast, (BATCH_PARAMETERS))                                                               \
    {                                                                                              \
        real held[HOLDS ? PLANES * ROWS : 1];                                                      \
        const strip own = {count, work_item() * OWN_SHARE, {lo, hi}, held};                        \
        const int aligned = ALIGNED;                                                               \
        u32 turn = 0;                                                                              \
        FOR_OWN_ITEMS                                                                              \
        {                                                                                          \
            const mask valid = ALIGNED ? mask_if(1) : first_lanes(count - item);                   \
            post mail = begin_turn(&own, turn);                                                    \
            mask ok = mask_if(1);                                                                  \
            touch_pages(&own, turn);
#define END_COMPILED                                                                               \
    FINISH(ok);                                                                                    \
    turn++;                                                                                        \
    }                                                                                              \
    drain(&own, turn);                                                                             \
    }
