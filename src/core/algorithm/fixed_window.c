/* The fixed window: a count that starts again when its window ends. */
#include "core/algorithm/algorithm.h"

static int64_t window_end(const rn_limit *limit, int64_t now)
{
    if (limit->window_end)
        return limit->window_end(limit->calendar, now);
    return now - now % limit->period + limit->period;
}

static void decide(const rn_limit *limit, rn_state *state, const rn_ask *ask, rn_outcome *outcome)
{
    bool running = state->fixed.used && ask->now < state->fixed.end;
    int64_t end = running ? state->fixed.end : window_end(limit, ask->now);
    uint64_t used = running ? state->fixed.used : 0;

    if (rn_begin(limit, ask, outcome) && used + ask->cost > limit->count)
        outcome->retry_after = end - ask->now;

    if (rn_adjust(ask, outcome, &used)) {
        state->at = ask->now;
        state->fixed.end = end;
        state->fixed.used = used;
    }
    outcome->reset_after = used ? end - ask->now : 0;
    rn_finish(limit, used, 1, outcome);
}

/* The count at one window's end, and again at the next one's start. */
static rn_wide peak(const rn_limit *limit)
{
    return 2 * (rn_wide)limit->count;
}

static void undo(const rn_limit *limit, rn_state *state, const rn_ask *ask,
                 const rn_receipt *receipt)
{
    (void)limit, (void)ask;
    if (state->fixed.end == receipt->drained_at)
        state->fixed.used -= RN_MIN(state->fixed.used, receipt->cost);
}

static int64_t drained_at(const rn_state *state)
{
    return state->fixed.used ? state->fixed.end : state->at;
}

const rn_algorithm rn_fixed_window = {
    RATION_FIXED_WINDOW,
    "fixed_window",
    .follows_calendar = true,
    .can_lease = true,
    .stores_ends = true,
    .saved = {2, {RN_AT(fixed.end), RN_AT(fixed.used)}},
    .peak = peak,
    .decide = decide,
    .undo = undo,
    .drained_at = drained_at,
};
