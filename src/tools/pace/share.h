/* One worker's part of a shared limit. It takes a few milliseconds' worth at a time, only for input
 * that it holds, and lets nothing pass that the source did not grant. */
#ifndef RATION_TOOLS_PACE_SHARE_H
#define RATION_TOOLS_PACE_SHARE_H

#include "tools/pace/schedule.h"
#include "tools/pace/source.h"
#include "tools/pace/world.h"

#define PACE_TURN_US 10000

/* Fill in the first three. */
typedef struct pace_share {
    pace_source *source;
    pace_world *world;
    pace_limit limit;

    uint64_t held;
    bool has_queued; /* for the latest turn */
    int64_t expires_us;
    int64_t retry_us; /* 0 unless the source is out */
    pace_verdict outage;
} pace_share;

typedef enum pace_joining {
    PACE_JOINED,
    PACE_TURNED_AWAY, /* the user has been told why */
    PACE_ENDED
} pace_joining;

/* Waits until the source answers. Only here is a refusal final, as no input is read yet. */
pace_joining pace_share_join(pace_share *share);

/* The most that one turn asks for. */
uint64_t pace_share_turn_units(const pace_share *share);

/* What may pass now. A turn that was missed is lost, as it would fall on another worker's. */
uint64_t pace_share_held(const pace_share *share, int64_t now_us);

/* Waits for a turn of up to `units`, through any outage. False if the world has ended. */
bool pace_share_take(pace_share *share, uint64_t units);

#endif
