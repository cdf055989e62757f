#include "tools/pace/share.h"

#define GRACE_US 100000
#define FIRST_RETRY_US 50000
#define LONGEST_RETRY_US 1000000

static bool sleep_for(pace_world *world, int64_t length_us)
{
    return world->sleep_until(world, world->now_us(world) + length_us);
}

static bool is_answer(const pace_turn *turn)
{
    return turn->verdict == PACE_GRANTED || turn->verdict == PACE_LATER;
}

static pace_turn ask(pace_share *share, uint64_t units)
{
    pace_turn turn = share->source->ask(share->source, units);
    if (is_answer(&turn) && share->retry_us) {
        share->world->say(share->world, "the shared limit answers again; going on");
        share->retry_us = 0;
    }
    return turn;
}

static bool sit_out(pace_share *share, const pace_turn *turn)
{
    if (!share->retry_us || share->outage != turn->verdict) {
        g_autofree char *line = g_strconcat(turn->cause, "; holding the input and retrying", NULL);
        share->world->say(share->world, line);
    }
    share->outage = turn->verdict;
    share->retry_us = CLAMP(2 * share->retry_us, FIRST_RETRY_US, LONGEST_RETRY_US);
    return sleep_for(share->world, share->retry_us);
}

pace_joining pace_share_join(pace_share *share)
{
    for (;;) {
        pace_turn turn = ask(share, 0);
        if (is_answer(&turn))
            return PACE_JOINED;
        if (turn.verdict == PACE_REFUSED) {
            share->world->say(share->world, turn.cause);
            return PACE_TURNED_AWAY;
        }
        if (!sit_out(share, &turn))
            return PACE_ENDED;
    }
}

uint64_t pace_share_turn_units(const pace_share *share)
{
    uint64_t units = pace_units_in(&share->limit, PACE_TURN_US);
    return MAX(units, 1);
}

uint64_t pace_share_held(const pace_share *share, int64_t now_us)
{
    return now_us <= share->expires_us ? share->held : 0;
}

static bool await_turn(pace_share *share, const pace_turn *turn)
{
    int64_t start_us = share->world->now_us(share->world) + turn->wait_us;
    int64_t tenth_us = pace_time_for_us(&share->limit, turn->units) / 10;
    share->held = turn->units;
    share->has_queued = turn->wait_us > 0;
    share->expires_us = start_us + MAX(GRACE_US, tenth_us);
    return share->world->sleep_until(share->world, start_us);
}

bool pace_share_take(pace_share *share, uint64_t units)
{
    for (;;) {
        pace_turn turn = ask(share, units);
        if (turn.verdict == PACE_GRANTED)
            return await_turn(share, &turn);
        if (!(is_answer(&turn) ? sleep_for(share->world, turn.wait_us) : sit_out(share, &turn)))
            return false;
    }
}
