/* The fixed window: a count that starts again when its window ends. */
#include "core/algorithm/algorithm.h"

/* The window that a key is in. */
typedef struct window {
    uint64_t used;
    int64_t end;
    int64_t kept_until; /* what the state holds as its end */
    int64_t at;         /* what the state holds as its time, after a change */
} window;

static int64_t end_under(const rn_limit *limit, int64_t time, int64_t skew)
{
    return rn_window_at(limit, RN_MAX(time + skew, 0)).end - skew;
}

/* Once the wall clock has jumped, use belongs to the window in which the clock as it now stands
 * puts the last change. Nobody knows whether the jump is a fault or a correction, so it frees
 * nothing by itself: if it skipped that window's end, the use stays for as long as it was going to,
 * or until the next window ends. The stored end never moves back, and a window that begins soon
 * after a jump is stored for as long as either clock needs, so a correction finds the use there. */
static window find_after_jump(const rn_limit *limit, const rn_state *state, const rn_ask *ask)
{
    rn_jump jump = rn_last_jump(ask->jumps);
    if (state->fixed.used && ask->now < state->fixed.end) {
        int64_t end = end_under(limit, state->at, jump.skew);
        bool is_skipped = end <= jump.at;
        if (is_skipped)
            end = RN_MIN(state->fixed.end, end_under(limit, jump.at, jump.skew));
        if (ask->now < end)
            return (window){state->fixed.used, end, RN_MAX(end, state->fixed.end),
                            is_skipped ? state->at : ask->now};
    }
    int64_t end = end_under(limit, ask->now, jump.skew);
    bool is_recent = ask->now - jump.at < limit->period;
    int64_t earlier_end = is_recent ? end_under(limit, ask->now, jump.earlier_skew) : 0;
    return (window){0, end, RN_MAX(end, earlier_end), ask->now};
}

static bool has_jumped(const rn_ask *ask)
{
    return ask->jumps && ask->jumps->moves_windows;
}

static inline window find(const rn_limit *limit, const rn_state *state, const rn_ask *ask)
{
    if (has_jumped(ask))
        return find_after_jump(limit, state, ask);
    bool running = state->fixed.used && ask->now < state->fixed.end;
    if (running && !limit->anchor_varies)
        return (window){state->fixed.used, state->fixed.end, state->fixed.end, ask->now};
    /* Under a new anchor, the use moves to the new window if its last change lies there. */
    rn_window present = rn_window_at(limit, ask->now);
    running &= present.end == state->fixed.end || state->at >= present.start;
    return (window){running ? state->fixed.used : 0, present.end, present.end, ask->now};
}

static void decide(const rn_limit *limit, rn_state *state, const rn_ask *ask, rn_outcome *outcome)
{
    window found = find(limit, state, ask);
    int64_t end = found.end;
    uint64_t used = found.used;

    if (rn_begin(limit, ask, outcome) && used + ask->cost > limit->count)
        outcome->retry_after = end - ask->now;

    if (rn_adjust(ask, outcome, &used)) {
        state->at = found.at;
        state->fixed.end = found.kept_until;
        state->fixed.used = used;
    } else if (used && ask->op == RATION_CHECK) {
        if (state->fixed.end != found.kept_until && !has_jumped(ask))
            state->at = found.at;
        state->fixed.end = found.kept_until;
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
    int64_t end = has_jumped(ask) ? find_after_jump(limit, state, ask).end : state->fixed.end;
    if (end == receipt->drained_at)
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
    .saved = {2, {RN_AT(fixed.end), RN_AT(fixed.used)}, RN_AT(fixed.end)},
    .peak = peak,
    .decide = decide,
    .undo = undo,
    .drained_at = drained_at,
};
