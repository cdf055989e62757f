/* A world on a virtual clock that records when each unit went out. */
#ifndef RATION_TESTS_PACE_VIRTUAL_WORLD_H
#define RATION_TESTS_PACE_VIRTUAL_WORLD_H

#include "support/test.h"
#include "tools/pace/world.h"

#include <glib.h>
#include <string.h>

#define KEPT_TIMES 64

/* `text` is there to be read from `at_us` on. */
typedef struct arrival {
    int64_t at_us;
    const char *text;
} arrival;

typedef struct virtual_world {
    pace_world world;
    const arrival *arrivals; /* ends with NULL text */
    uint64_t filler_bytes;   /* line breaks that follow the arrivals */
    int64_t oversleep_us;
    int64_t full_from_us, full_until_us; /* when the output takes nothing */
    int64_t closes_us;                   /* when its reader leaves; 0 for never */

    int64_t time_us;
    char output[256]; /* its start */
    uint64_t bytes, units, writes, largest_write_units;
    int64_t unit_us[KEPT_TIMES];
    char said[1024];
} virtual_world;

static int64_t virtual_now_us(pace_world *world)
{
    return ((virtual_world *)world)->time_us;
}

static bool virtual_sleep_until(pace_world *world, int64_t time_us)
{
    virtual_world *self = (virtual_world *)world;
    if (time_us > self->time_us)
        self->time_us = time_us + self->oversleep_us;
    return !self->closes_us || self->time_us < self->closes_us;
}

static size_t virtual_read(pace_world *world, char *data, size_t room)
{
    virtual_world *self = (virtual_world *)world;
    if (self->arrivals && self->arrivals->text) {
        const arrival *next = self->arrivals++;
        self->time_us = MAX(self->time_us, next->at_us);
        return g_strlcpy(data, next->text, room);
    }
    size_t size = MIN(room, self->filler_bytes);
    self->filler_bytes -= size;
    memset(data, '\n', size);
    return size;
}

static bool virtual_await_output(pace_world *world)
{
    virtual_world *self = (virtual_world *)world;
    if (self->time_us >= self->full_from_us)
        self->time_us = MAX(self->time_us, self->full_until_us);
    return true;
}

static bool virtual_write(pace_world *world, const char *data, size_t size, uint64_t units)
{
    virtual_world *self = (virtual_world *)world;
    assert_true(size > 0);
    if (self->bytes + size < sizeof self->output)
        memcpy(self->output + self->bytes, data, size);
    for (uint64_t i = self->units; i < MIN(self->units + units, KEPT_TIMES); i++)
        self->unit_us[i] = self->time_us;
    self->bytes += size;
    self->units += units;
    self->writes++;
    self->largest_write_units = MAX(self->largest_write_units, units);
    return true;
}

static void virtual_say(pace_world *world, const char *line)
{
    virtual_world *self = (virtual_world *)world;
    g_strlcat(self->said, line, sizeof self->said);
    g_strlcat(self->said, "\n", sizeof self->said);
}

static pace_world *virtual_start(virtual_world *self)
{
    self->world = (pace_world){virtual_now_us,       virtual_sleep_until, virtual_read,
                               virtual_await_output, virtual_write,       virtual_say};
    return &self->world;
}

#endif
