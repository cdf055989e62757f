/* The watcher comes to owe a write only through a trouble: a claim that failed, or a loss of data.
 * While it owes one to a group that can be reached, it runs a late job at least every 20 ms, and
 * that counts as a trouble too. So it owes nothing once the count has stood still for longer. */
#include "store/redis/calm.h"

#include <semaphore.h>

#define UNSETTLED UINT64_MAX

enum {
    LOOKS = 4,
    LOOK_GAP_US = 25000
};

typedef struct looking {
    const rn_batcher *batcher;
    uint64_t trouble_count;
    sem_t done;
} looking;

static void look_on_loop(void *context)
{
    looking *self = context;
    const rn_batcher *batcher = self->batcher;
    bool is_settled = batcher->late_count == 0 && batcher->probes_left == 0;
    for (unsigned group = 0; is_settled && group < RN_SLOT_COUNT; group++)
        is_settled = !batcher->had_trouble[group] || rn_redis_can_reach(batcher->redis, group);
    self->trouble_count = is_settled ? batcher->trouble_count : UNSETTLED;
    sem_post(&self->done);
}

static uint64_t look(const rn_batcher *batcher, rn_mailbox *mailbox)
{
    looking self = {.batcher = batcher};
    rn_task task = {.run = look_on_loop, .context = &self};
    sem_init(&self.done, 0, 0);
    rn_mailbox_post(mailbox, &task);
    while (sem_wait(&self.done) != 0)
        continue;
    sem_destroy(&self.done);
    return self.trouble_count;
}

bool rn_is_calm(rn_batcher *batcher, rn_mailbox *mailbox)
{
    uint64_t count = look(batcher, mailbox);
    if (count == UNSETTLED)
        return false;
    for (int looks = 0; count != batcher->calm_count && looks < LOOKS; looks++) {
        g_usleep(LOOK_GAP_US);
        if (look(batcher, mailbox) != count)
            return false;
    }
    batcher->calm_count = count;
    return true;
}
