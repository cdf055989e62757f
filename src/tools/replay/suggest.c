#include "tools/replay/suggest.h"

#include "tools/replay/trial.h"

/* The least value above `too_low` and up to `enough` that will do, for whichever of the count and
 * the burst are given as 0. It doubles before it halves, as a limit that is far too low fails at
 * once. */
static uint64_t least(const trial *plan, uint64_t count, uint64_t burst, uint64_t too_low,
                      uint64_t enough)
{
    uint8_t *fates = g_malloc(plan->look->keys->len);
    while (too_low + 1 < enough) {
        uint64_t value = MIN(2 * too_low + 1, too_low + (enough - too_low) / 2);
        if (trial_run(plan, count ? count : value, burst ? burst : value, false, fates))
            enough = value;
        else
            too_low = value;
    }
    g_free(fates);
    return enough;
}

static void count_fates(const trial *plan, suggestion *found)
{
    uint8_t *fates = g_malloc(plan->look->keys->len);
    trial_run(plan, found->count, found->burst, true, fates);
    for (size_t i = 0; i < plan->look->keys->len; i++) {
        found->keys += fates[i] != 0;
        if (fates[i] & FATE_DENIED) {
            found->keys_denied++;
            found->keys_denied_anyway += (plan->excused[i] & FATE_DENIED) != 0;
        } else if (fates[i] & (FATE_QUEUED | FATE_DELAYED)) {
            found->others_delayed++;
        } else {
            found->others_past_soft += (fates[i] & FATE_PAST_SOFT) != 0;
        }
    }
    g_free(fates);
}

static void search(const trial *plan, suggestion *found)
{
    const rn_rule *rule = plan->look->rule;
    uint64_t too_low = rn_is_adaptive(rule) ? rule->adaptive.min_count - 1 : 0;
    found->count = found->burst = least(plan, 0, 0, too_low, RATION_MAX_COUNT);
    if (rn_is_bucket(rule->algorithm)) {
        found->burst = least(plan, found->count, 0, 0, found->burst);
        found->count = least(plan, 0, found->burst, too_low, found->count);
    }
    count_fates(plan, found);
}

bool suggest(const study *look, uint64_t one_in, suggestion *found)
{
    *found = (suggestion){0};
    if (look->keys->len == 0 || rn_own_terms(look->rule)->unlimited)
        return false;

    trial plan = {.look = look, .most_over = UINT64_MAX};
    uint8_t *at_best = g_malloc(look->keys->len);
    trial_run(&plan, RATION_MAX_COUNT, RATION_MAX_COUNT, true, at_best);
    for (size_t i = 0; i < look->keys->len; i++)
        found->keys_at_stake += (at_best[i] & (FATE_UNDER_RULE | FATE_OVER)) == FATE_UNDER_RULE;
    plan.excused = at_best;
    plan.most_over = found->keys_at_stake / one_in;
    if (found->keys_at_stake)
        search(&plan, found);
    g_free(at_best);
    return found->keys_at_stake > 0;
}
