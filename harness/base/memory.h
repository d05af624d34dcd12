/* Part of sb_memory_available, apart so that it can be tested on any layout of control groups. */
#ifndef SB_BASE_MEMORY_H
#define SB_BASE_MEMORY_H

/* The bytes left under the tightest memory limit of a process's control groups and their parents,
 * in version 1 or 2; infinity for none. `membership` is the text of /proc/self/cgroup. */
double sb_cgroup_room(const char *root, const char *membership);

#endif
