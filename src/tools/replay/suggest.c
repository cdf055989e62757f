#include "tools/replay/suggest.h"

#include "core/algorithm/algorithm.h"

/* A run of the trace under one limit. A key's first denial settles it, so it is dropped there. */
typedef struct trial {
    const study *look;
    uint64_t most_denied;
    rn_limit limit;
    rn_state *states;
    bool *is_settled;
    uint64_t denied;
} trial;

static bool run_requests(void *context, const traced *run, size_t count)
{
    trial *attempt = context;
    const rn_algorithm *algorithm = rn_algorithm_of(attempt->look->rule->algorithm);
    for (const traced *request = run; request < run + count; request++) {
        if (attempt->is_settled[request->key_index])
            continue;
        rn_ask ask = {.op = RATION_CHECK, .now = request->time_us, .cost = request->cost};
        rn_outcome outcome;
        algorithm->decide(&attempt->limit, &attempt->states[request->key_index], &ask, &outcome);
        attempt->is_settled[request->key_index] = outcome.retry_after != 0;
        attempt->denied += outcome.retry_after != 0;
    }
    return attempt->denied <= attempt->most_denied;
}

/* An exact algorithm denies just the keys whose peak is above its count, so needs no run. */
static bool spares_enough(trial *attempt, uint64_t count, uint64_t burst)
{
    const study *look = attempt->look;
    bool is_exact = rn_algorithm_of(look->rule->algorithm)->is_exact;
    attempt->limit.count = count;
    attempt->limit.burst = burst;
    attempt->denied = 0;
    for (guint i = 0; i < look->keys->len; i++) {
        const key_study *key = look->keys->pdata[i];
        attempt->states[i] = (rn_state){0};
        attempt->is_settled[i] = key->is_tiered;
        attempt->denied += is_exact && !key->is_tiered && key->peak > count;
    }
    if (!is_exact)
        trace_walk(&look->trace, run_requests, attempt);
    return attempt->denied <= attempt->most_denied;
}

/* The least value up to `enough` that will do, for whichever of the count and the burst are given
 * as 0. It doubles before it halves, as a limit that is far too low fails at once. */
static uint64_t least(trial *attempt, uint64_t count, uint64_t burst, uint64_t enough)
{
    for (uint64_t too_low = 0; too_low + 1 < enough;) {
        uint64_t value = MIN(2 * too_low + 1, too_low + (enough - too_low) / 2);
        if (spares_enough(attempt, count ? count : value, burst ? burst : value))
            enough = value;
        else
            too_low = value;
    }
    return enough;
}

bool suggest(const study *look, uint64_t one_in, suggestion *found)
{
    *found = (suggestion){0};
    for (guint i = 0; i < look->keys->len; i++)
        found->keys += !((const key_study *)look->keys->pdata[i])->is_tiered;
    if (found->keys == 0)
        return false;

    trial attempt = {.look = look,
                     .most_denied = found->keys / one_in,
                     .limit = rn_own_terms(look->rule)->limit,
                     .states = g_new(rn_state, look->keys->len),
                     .is_settled = g_new(bool, look->keys->len)};
    attempt.limit.max_delay = 0;
    attempt.limit.period = look->rule->period_us;
    found->count = found->burst = least(&attempt, 0, 0, RATION_MAX_COUNT);
    if (rn_is_bucket(look->rule->algorithm)) {
        found->burst = least(&attempt, found->count, 0, found->burst);
        found->count = least(&attempt, 0, found->burst, found->count);
    }
    bool will_do = spares_enough(&attempt, found->count, found->burst);
    found->keys_denied = attempt.denied;
    g_free(attempt.states);
    g_free(attempt.is_settled);
    return will_do;
}
