/* Progress and the rate, as one line on standard error that is redrawn in place. */
#ifndef RATION_TOOLS_PACE_METER_H
#define RATION_TOOLS_PACE_METER_H

#include <stdbool.h>
#include <stdint.h>

typedef struct pace_meter {
    bool counts_bytes;
    uint64_t total_bytes; /* 0 if unknown */
    uint64_t bytes, units;
    int64_t start_us, draw_us; /* when it is next drawn */
    bool is_drawn;

    /* The rate is measured from one write to another, so that it is right for slow limits too. */
    int64_t written_us, mark_us;
    uint64_t mark_units;
    double units_a_second;
} pace_meter;

pace_meter pace_meter_start(bool counts_bytes, uint64_t total_bytes, int64_t now_us);
void pace_meter_count(pace_meter *meter, uint64_t bytes, uint64_t units, int64_t now_us);

/* Draws if it is time to. */
void pace_meter_tick(pace_meter *meter, int64_t now_us);
void pace_meter_erase(pace_meter *meter);

/* Leaves the last figures on a line of their own, unless the run was too short to show any. */
void pace_meter_finish(pace_meter *meter, int64_t now_us);

#endif
