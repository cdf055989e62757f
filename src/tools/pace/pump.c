#include "tools/pace/pump.h"

#include <string.h>

#define BUFFER_SIZE (1 << 20)

typedef struct pump {
    const pace_job *job;
    pace_world *world;
    pace_share *share;
    pace_schedule schedule;
    const char *next, *end; /* what is read and not yet written */
    bool is_in_line;        /* the start of a line has gone out, and its end has not */
} pump;

typedef struct piece {
    size_t size;
    uint64_t begun, ended; /* units */
} piece;

/* The next `most` units, or as much of them as is on hand. */
static piece cut(const pump *self, uint64_t most)
{
    if (self->job->counts_bytes) {
        size_t size = MIN((size_t)(self->end - self->next), most);
        return (piece){size, size, size};
    }
    piece lines = {0};
    const char *at = self->next;
    for (; at < self->end && lines.begun < most; lines.begun++) {
        const char *terminator = memchr(at, self->job->terminator, (size_t)(self->end - at));
        lines.ended += terminator != NULL;
        at = terminator ? terminator + 1 : self->end;
    }
    lines.size = (size_t)(at - self->next);
    return lines;
}

/* A line starts only when it is due, but is charged when it ends, which is when a reader gets it.
 * So one that is slow to arrive does not have the next on its heels. */
static bool pass(pump *self, piece part)
{
    const char *data = self->next;
    self->next += part.size;
    self->is_in_line = part.begun > part.ended;
    pace_schedule_spend(&self->schedule, part.ended);
    return self->world->write(self->world, data, part.size, part.ended);
}

static bool rest(pump *self)
{
    int64_t due_us = pace_schedule_next_us(&self->schedule);
    return self->world->sleep_until(self->world,
                                    MAX(due_us, self->schedule.at_us + PACE_QUANTUM_US));
}

/* Time in the queue is not lateness: a worker that made it up would finish its turn at once, and
 * could queue again ahead of the one before it. Half a turn is kept, to ask for the next in time.
 */
static bool take_turn(pump *self)
{
    if (!pace_share_take(self->share, cut(self, pace_share_turn_units(self->share)).begun))
        return false;
    if (self->share->has_queued)
        pace_schedule_trim(&self->schedule, self->world->now_us(self->world), PACE_TURN_US / 2);
    return true;
}

/* The output is awaited first, so that what is due is not worked out before a stall. */
static bool step(pump *self)
{
    if (!self->world->await_output(self->world))
        return false;
    int64_t now_us = self->world->now_us(self->world);
    uint64_t due = pace_schedule_due(&self->schedule, now_us);
    if (!due)
        return rest(self);
    if (self->is_in_line)
        return pass(self, cut(self, 1));

    pace_share *share = self->share;
    uint64_t held = share ? pace_share_held(share, now_us) : due;
    if (!held)
        return take_turn(self);
    piece part = cut(self, MIN(due, held));
    if (share)
        share->held -= part.begun;
    return pass(self, part) && (part.ended < due || self->next == self->end || rest(self));
}

void pace_pump(const pace_job *job, pace_world *world, pace_share *share)
{
    g_autofree char *buffer = g_malloc(BUFFER_SIZE);
    size_t size = world->read(world, buffer, BUFFER_SIZE);
    pump self = {job, world, share,
                 .schedule = pace_schedule_start(&job->limit, world->now_us(world))};
    for (; size; size = world->read(world, buffer, BUFFER_SIZE)) {
        self.next = buffer;
        self.end = buffer + size;
        while (self.next < self.end) {
            if (!step(&self))
                return;
        }
    }
}
