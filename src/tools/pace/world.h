/* All that pacing needs from outside: a clock, an input, an output and a user. */
#ifndef RATION_TOOLS_PACE_WORLD_H
#define RATION_TOOLS_PACE_WORLD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* False, or a size of 0, means that the work is over. The world knows why. */
typedef struct pace_world {
    int64_t (*now_us)(struct pace_world *world); /* never steps back */
    bool (*sleep_until)(struct pace_world *world, int64_t time_us);
    size_t (*read)(struct pace_world *world, char *data, size_t room);
    bool (*await_output)(struct pace_world *world); /* until it would take a write */

    /* `units` is how many lines or bytes this completes. */
    bool (*write)(struct pace_world *world, const char *data, size_t size, uint64_t units);
    void (*say)(struct pace_world *world, const char *line);
} pace_world;

#endif
