/* A progress bar on standard error, which appears only once a run has turned out to be long. */
#ifndef RATION_TOOLS_REPLAY_PROGRESS_H
#define RATION_TOOLS_REPLAY_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct progress {
    int64_t next_us;
    bool is_drawn;
} progress;

progress progress_start(void);

/* A `total_bytes` of 0 is unknown, and then only the count shows. */
void progress_show(progress *bar, uint64_t requests, uint64_t read_bytes, uint64_t total_bytes);

/* Replaces the bar, if there is one, with a few words; "" wipes it. */
void progress_say(const progress *bar, const char *words);

#endif
