#include "tools/replay/study.h"

typedef struct recent {
    int64_t time_us;
    uint64_t cost;
    key_study *key;
    unsigned denied_by;
} recent;

size_t study_contender_count(void)
{
    size_t count = 0;
    for (int algorithm = 0; algorithm < RN_ALGORITHM_COUNT; algorithm++)
        count += rn_is_rate(algorithm);
    return count;
}

study *study_new(const rn_rule *rule, ration_engine *engine, spool *shared)
{
    study *look = g_new0(study, 1);
    look->rule = rule;
    look->keys = g_ptr_array_new();
    look->recent = g_array_new(FALSE, FALSE, sizeof(recent));
    look->keeps_trace = shared != NULL;
    trace_init(&look->trace, shared);
    if (!engine)
        return look;
    look->engine = engine;
    look->decision = ration_decision_new(engine);
    for (int algorithm = 0; algorithm < RN_ALGORITHM_COUNT; algorithm++) {
        if (!rn_is_rate(algorithm))
            continue;
        ration_engine_counter(engine, rule->name, algorithm, NULL,
                              &look->contenders[algorithm].counter);
        look->ran_out_of_memory |= !look->contenders[algorithm].counter;
    }
    return look;
}

void study_free(study *look)
{
    if (!look)
        return;
    ration_decision_free(look->decision);
    trace_clear(&look->trace);
    g_array_unref(look->recent);
    g_ptr_array_unref(look->keys);
    g_free(look);
}

static void forget_until(study *look, int64_t time_us)
{
    for (; look->recent_start < look->recent->len; look->recent_start++) {
        const recent *old = &g_array_index(look->recent, recent, look->recent_start);
        if (old->time_us > time_us)
            break;
        old->key->asked -= old->cost;
        for (int algorithm = 0; algorithm < RN_ALGORITHM_COUNT; algorithm++)
            old->key->admitted[algorithm] -= old->denied_by & 1U << algorithm ? 0 : old->cost;
    }
    if (look->recent_start > look->recent->len / 2) {
        g_array_remove_range(look->recent, 0, look->recent_start);
        look->recent_start = 0;
    }
}

/* Gives a bit for each algorithm that denies the request. */
static unsigned contend(study *look, const rn_selected *request)
{
    static const ration_request check = {.op = RATION_CHECK};
    const rn_limit *limit = &request->tier->limit;
    unsigned denied_by = 0;
    for (int algorithm = 0; algorithm < RN_ALGORITHM_COUNT; algorithm++) {
        if (!rn_is_rate(algorithm))
            continue;
        contender *one = &look->contenders[algorithm];
        ration_direct_limit direct = {.counter = one->counter,
                                      .key = request->key,
                                      .count = limit->count,
                                      .burst = rn_is_bucket(algorithm) ? limit->burst : 0,
                                      .period_us = limit->period,
                                      .calendar =
                                          rn_follows_calendar(algorithm) ? limit->calendar : NULL,
                                      .exact_cost = true,
                                      .cost = request->cost};
        ration_engine_submit_direct(look->engine, &check, &(ration_direct){&direct, 1},
                                    &look->decision, 1, NULL, NULL);
        const ration_decision *answer = look->decision;
        counts_add(&one->counts, (counts){1, !answer->allowed, answer->delay_us > 0});
        look->ran_out_of_memory |= answer->reason == RATION_REASON_CAPACITY;
        denied_by |= (unsigned)!answer->allowed << algorithm;
    }
    return denied_by;
}

static void remember(study *look, recent request)
{
    key_study *key = request.key;
    key->asked += request.cost;
    key->peak = MAX(key->peak, key->asked);
    bool log_denied = request.denied_by & 1U << RATION_SLIDING_LOG;
    for (int algorithm = 0; algorithm < RN_ALGORITHM_COUNT; algorithm++) {
        contender *one = &look->contenders[algorithm];
        bool denied = request.denied_by & 1U << algorithm;
        key->admitted[algorithm] += denied ? 0 : request.cost;
        one->most_admitted = MAX(one->most_admitted, key->admitted[algorithm]);
        one->keys_denied += denied && !(key->denied_by & 1U << algorithm);
        one->differences += denied != log_denied;
    }
    key->denied_by |= request.denied_by;
    g_array_append_val(look->recent, request);
}

static bool has_own_limit(const rn_selected *request)
{
    const rn_tier *own = rn_own_terms(request->rule);
    return !own->unlimited && request->tier->limit.count == own->limit.count &&
           request->tier->limit.burst == own->limit.burst &&
           request->tier->limit.period == own->limit.period;
}

void study_add(study *look, key_tally *key, const rn_selected *request, int64_t time_us)
{
    if (!key->study) {
        key->study = g_new0(key_study, 1);
        key->study->index = look->keys->len;
        g_ptr_array_add(look->keys, key->study);
    }
    key->study->is_tiered |= !has_own_limit(request);
    forget_until(look, time_us - look->rule->period_us);
    unsigned denied_by = look->engine && !look->ran_out_of_memory ? contend(look, request) : 0;
    remember(look, (recent){time_us, request->cost, key->study, denied_by});
    if (look->keeps_trace && !key->study->is_tiered)
        trace_add(&look->trace, (traced){time_us, request->cost, key->study->index});
}
