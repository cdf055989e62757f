/* How many processors this process can keep busy. */
#ifndef RATION_SERVER_CPUS_H
#define RATION_SERVER_CPUS_H

#include <stddef.h>

/* The cores that it may run on, or its quota if that is less. At least 1. */
size_t cpus_available(void);

/* The least CPU quota of its cgroup and those above, in cgroup v1 or v2, rounded up to whole cores.
 * SIZE_MAX if there is none. /proc and the cgroups' mounts are read under the folder `root`. */
size_t cpus_quota(const char *root);

#endif
