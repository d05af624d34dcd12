/* Lets one text serve a work-group of a GPU and one thread of a CPU: either is a team, whose
 * members share its arrays. The driver defines TEAM, the number of members. */

#if ON_GPU
#define TEAM_KERNEL(name, parameters) GROUP_KERNEL(name, TEAM, parameters)
#define team_id() group_id()
#define member() local_id()
/* Together these cover a block of that width. On a GPU a member has one column. */
#define OWN_COLUMNS(j, width) for (int j = member() % (width), once = 1; once; once = 0)
#define OWN_ROWS(i, from, to, width)                                                               \
    for (int i = (from) + member() / (width); i < (to); i += TEAM / (width))
#else
#define TEAM_KERNEL KERNEL
#define team_id() work_item()
#define member() 0
#define SHARED
#define IN_SHARED
#define group_barrier()
#define OWN_COLUMNS(j, width) for (int j = 0; j < (width); j++)
#define OWN_ROWS(i, from, to, width) for (int i = (from); i < (to); i++)
#endif
