#include "tools/replay/timeline.h"

#include "util/quantity/quantity.h"

/* Each is a multiple of the one before, so that steps join exactly. */
static int64_t wider_step_us(int64_t step_us)
{
    static const int round_s[] = {5, 10, 30, 60, 300, 600, 1800, 3600, 10800, 21600};
    for (size_t i = 0; i < G_N_ELEMENTS(round_s); i++) {
        if (round_s[i] * RN_SECOND_US > step_us)
            return round_s[i] * RN_SECOND_US;
    }
    return 2 * step_us;
}

static void widen(timeline *line)
{
    timeline wider = {.step_us = wider_step_us(line->step_us)};
    wider.start_us = line->start_us - line->start_us % wider.step_us;
    for (size_t i = 0; i < line->count; i++) {
        int64_t offset_us = line->start_us + (int64_t)i * line->step_us - wider.start_us;
        wider.count = (size_t)(offset_us / wider.step_us) + 1;
        counts_add(&wider.steps[wider.count - 1], line->steps[i]);
    }
    *line = wider;
}

void timeline_extend(timeline *line, int64_t time_us)
{
    if (line->count == 0) {
        line->step_us = RN_SECOND_US;
        line->start_us = time_us - time_us % line->step_us;
    }
    while ((time_us - line->start_us) / line->step_us >= TIMELINE_STEPS)
        widen(line);
    line->count = (size_t)((time_us - line->start_us) / line->step_us) + 1;
    line->end_us = line->start_us + (int64_t)line->count * line->step_us;
}
