#include "tools/replay/timeline.h"

#include "util/quantity/quantity.h"

#define STRAY_GAP_IN_BODIES 10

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
    size_t count = 0;
    line->step_us = wider_step_us(line->step_us);
    for (size_t i = 0; i < line->count; i++) {
        moment step = line->steps[i];
        step.start_us -= step.start_us % line->step_us;
        if (count && line->steps[count - 1].start_us == step.start_us)
            counts_add(&line->steps[count - 1].counts, step.counts);
        else
            line->steps[count++] = step;
    }
    line->count = count;
}

void timeline_extend(timeline *line, int64_t time_us)
{
    if (line->count == 0)
        line->step_us = RN_SECOND_US;
    while (line->count == G_N_ELEMENTS(line->steps))
        widen(line);
    int64_t start_us = time_us - time_us % line->step_us;
    if (line->count == 0 || line->steps[line->count - 1].start_us != start_us)
        line->steps[line->count++] = (moment){.start_us = start_us};
    line->end_us = start_us + line->step_us;
}

static uint64_t requests_in(const moment *first, const moment *end)
{
    uint64_t sum = 0;
    for (; first < end; first++)
        sum += first->counts.requests;
    return sum;
}

/* The body of the log starts as all but one request in `one_in` at either end. It then takes in
 * each next step, unless the gap before that is over `least_gap_us` and dwarfs the body. */
static void drop_strays(timeline *line, uint64_t one_in, int64_t least_gap_us)
{
    moment *steps = line->steps;
    const moment *end = steps + line->count;
    uint64_t most = (requests_in(steps, end) + 1) / one_in;
    const moment *first = steps;
    const moment *last = end - 1;
    while (first < last && requests_in(steps, first + 1) <= most)
        first++;
    while (first < last && requests_in(last, end) <= most)
        last--;
    for (;;) {
        int64_t body_us = last->start_us + line->step_us - first->start_us;
        int64_t reach_us = MAX(least_gap_us, STRAY_GAP_IN_BODIES * body_us) + line->step_us;
        if (first > steps && first->start_us - first[-1].start_us <= reach_us)
            first--;
        else if (last + 1 < end && last[1].start_us - last->start_us <= reach_us)
            last++;
        else
            break;
    }
    line->early_count += requests_in(steps, first);
    line->late_count += requests_in(last + 1, end);
    line->count = (size_t)(last + 1 - first);
    memmove(steps, first, line->count * sizeof *steps);
}

static size_t place_of(const timeline *line, size_t index)
{
    return (size_t)((line->steps[index].start_us - line->steps[0].start_us) / line->step_us);
}

void timeline_finish(timeline *line)
{
    if (line->count == 0)
        return;
    drop_strays(line, 4, RN_DAY_US);
    drop_strays(line, 1000, RN_DAY_US / 24);
    while (place_of(line, line->count - 1) >= TIMELINE_STEPS)
        widen(line);

    counts placed[TIMELINE_STEPS] = {0};
    for (size_t i = 0; i < line->count; i++)
        placed[place_of(line, i)] = line->steps[i].counts;
    line->count = place_of(line, line->count - 1) + 1;
    for (size_t i = 1; i < line->count; i++)
        line->steps[i] = (moment){line->steps[i - 1].start_us + line->step_us, placed[i]};
}
