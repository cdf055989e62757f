/* Hands work from any thread to the thread of an event loop. */
#ifndef RATION_UTIL_IO_MAILBOX_H
#define RATION_UTIL_IO_MAILBOX_H

#include <glib.h>
#include <pthread.h>
#include <uv.h>

/* Lives in its sender's memory, so that posting allocates nothing. */
typedef struct rn_task {
    void (*run)(void *context);
    void *context;
    GList link;
} rn_task;

/* An open mailbox keeps its loop running, unless `wakeup` is unreferenced. */
typedef struct rn_mailbox {
    uv_async_t wakeup;
    pthread_mutex_t lock;
    GQueue tasks;
} rn_mailbox;

void rn_mailbox_init(rn_mailbox *mailbox, uv_loop_t *loop);

/* From any thread. Tasks run in the order posted; one may be freed or posted again as it runs. */
void rn_mailbox_post(rn_mailbox *mailbox, rn_task *task);

#endif
