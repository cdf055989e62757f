/* A rule's requests, kept in a temporary file so that they can be tried under other limits. */
#ifndef RATION_TOOLS_REPLAY_TRACE_H
#define RATION_TOOLS_REPLAY_TRACE_H

#include "util/text/text.h"

#include <stdio.h>

typedef struct traced {
    int64_t time_us;
    uint64_t cost;
    uint32_t key_index;
    uint32_t basis_index;
} traced;

/* The file that all traces share. It has no name, and is made when first needed. Start from zero.
 */
typedef struct spool {
    FILE *file;
    uint64_t chunk_count;
    char *error; /* the first failure; the traces are then incomplete */
} spool;

void spool_clear(spool *shared);

typedef struct trace {
    spool *spool;
    GArray *chunks; /* the numbers of its chunks in the file */
    GArray *tail;   /* the requests after those */
} trace;

void trace_init(trace *requests, spool *shared);
void trace_clear(trace *requests);
void trace_add(trace *requests, traced request);

/* Calls `visit` on run after run of requests, in order, until it gives false. */
void trace_walk(const trace *requests,
                bool (*visit)(void *context, const traced *run, size_t count), void *context);

#endif
