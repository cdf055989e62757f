/* Tells when files that were read have changed, and their writer is done. It polls, which sees an
 * editor's rename and a swapped link like any other change, on any file system. */
#ifndef RATION_SERVER_WATCH_H
#define RATION_SERVER_WATCH_H

#include "util/yaml/sources.h"

/* Start from zero. */
typedef struct file_watch {
    rn_sources *sources;
    char *seen; /* their stamp at the last look, if it was a new one */
    int64_t seen_since_us;
    int64_t waits_since_us; /* when the first change was seen */
    bool has_warned;
} file_watch;

/* Takes over the caller's hold. NULL ends the watch. */
void watch_set(file_watch *watch, rn_sources *sources);

/* Files that could not be read for want of descriptors are due again, changed or not, once there is
 * one to spare. The process must ignore SIGIO. */
bool watch_is_due(file_watch *watch);

#endif
