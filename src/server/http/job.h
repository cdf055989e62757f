/* Work that a connection waits for, on a thread of libuv's pool. */
#ifndef RATION_SERVER_HTTP_JOB_H
#define RATION_SERVER_HTTP_JOB_H

#include "server/request/decider.h"

#include <stdbool.h>
#include <uv.h>

typedef struct http_job {
    void (*work)(void *data);
    void *data;
    GDestroyNotify free_data; /* or NULL */
    decider *decider;         /* of the connection's thread */
    net_link link;            /* resumed when the work is done */

    bool is_done;
    uv_work_t request;
} http_job;

/* Takes a copy of `plan`. */
http_job *http_job_start(uv_loop_t *loop, const http_job *plan);

/* A job that is still at work is freed when that is done, and resumes nothing. */
void http_job_end(http_job *job);

#endif
