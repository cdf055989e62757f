#include "server/monitor/recent_use.h"

#include "util/quantity/quantity.h"

#include <glib.h>

/* In one slice, so that all of a key's tenants add up within 63 bits. */
#define MOST_UNITS (UINT64_C(1) << 49)

int64_t recent_use_slice_us(int64_t period_us)
{
    return CLAMP(period_us, 60 * RN_SECOND_US, 3600 * RN_SECOND_US) / USE_SLICES;
}

void recent_use_start(recent_use *use, int64_t slice_us, int64_t now_us)
{
    *use = (recent_use){slice_us, .ends_us = now_us - now_us % slice_us + slice_us};
}

void recent_use_age(recent_use *use, int64_t now_us)
{
    if (now_us - use->ends_us >= USE_SLICES * use->slice_us)
        recent_use_start(use, use->slice_us, now_us);
    for (; now_us >= use->ends_us; use->ends_us += use->slice_us) {
        const use_counts *oldest = &use->slices[USE_SLICES - 1];
        use->total.granted -= oldest->granted;
        use->total.allowed -= oldest->allowed;
        use->total.denied -= oldest->denied;
        memmove(use->slices + 1, use->slices, (USE_SLICES - 1) * sizeof *use->slices);
        use->slices[0] = (use_counts){0};
    }
}

static use_counts *slice_at(recent_use *use, int64_t time_us)
{
    for (int64_t i = 0; i < USE_SLICES; i++) {
        if (time_us >= use->ends_us - (i + 1) * use->slice_us)
            return &use->slices[i];
    }
    return NULL;
}

static void grant(recent_use *use, use_counts *slice, uint64_t units)
{
    units = MIN(units, MOST_UNITS - slice->granted);
    slice->granted += units;
    use->total.granted += units;
}

/* Returns how many there were to take. */
static uint64_t take_back(recent_use *use, use_counts *slice, uint64_t units)
{
    units = MIN(units, slice->granted);
    slice->granted -= units;
    use->total.granted -= units;
    return units;
}

void recent_use_add(recent_use *use, int64_t time_us, use_counts added)
{
    use_counts *slice = slice_at(use, time_us);
    if (!slice)
        return;
    grant(use, slice, added.granted);
    slice->allowed += added.allowed;
    slice->denied += added.denied;
    use->total.allowed += added.allowed;
    use->total.denied += added.denied;
}

void recent_use_correct(recent_use *use, int64_t time_us, uint64_t estimate, uint64_t cost)
{
    use_counts *slice = slice_at(use, time_us);
    if (!slice)
        return;
    take_back(use, slice, estimate);
    grant(use, slice, cost);
}

void recent_use_refund(recent_use *use, uint64_t units)
{
    for (size_t i = 0; i < USE_SLICES; i++)
        units -= take_back(use, &use->slices[i], units);
}
