#include "util/io/mailbox.h"

static void run_tasks(uv_async_t *wakeup)
{
    rn_mailbox *mailbox = wakeup->data;
    pthread_mutex_lock(&mailbox->lock);
    GQueue tasks = mailbox->tasks;
    g_queue_init(&mailbox->tasks);
    pthread_mutex_unlock(&mailbox->lock);

    for (GList *link; (link = g_queue_pop_head_link(&tasks));) {
        rn_task *task = link->data;
        task->run(task->context);
    }
}

void rn_mailbox_init(rn_mailbox *mailbox, uv_loop_t *loop)
{
    *mailbox = (rn_mailbox){.lock = PTHREAD_MUTEX_INITIALIZER};
    uv_async_init(loop, &mailbox->wakeup, run_tasks);
    mailbox->wakeup.data = mailbox;
}

void rn_mailbox_post(rn_mailbox *mailbox, rn_task *task)
{
    task->link = (GList){.data = task};
    pthread_mutex_lock(&mailbox->lock);
    g_queue_push_tail_link(&mailbox->tasks, &task->link);
    /* Under the lock, because the task may be the last, after which the mailbox is closed. */
    uv_async_send(&mailbox->wakeup);
    pthread_mutex_unlock(&mailbox->lock);
}
