#include "tools/replay/study.h"

typedef struct recent {
    int64_t time_us;
    uint64_t cost;
    key_study *key;
    unsigned granted_by; /* a bit for each contender */
} recent;

static void enter_contenders(study *look)
{
    look->contender_count = 1;
    for (int id = 0; id < RN_ALGORITHM_COUNT; id++) {
        if (!rn_is_rate(id))
            continue;
        if (id == RATION_SLIDING_LOG)
            look->exact_index = look->contender_count;
        look->contenders[look->contender_count++].algorithm = rn_algorithm_of(id);
    }
}

study *study_new(const rn_rule *rule, bool compares, size_t memory_bytes, spool *shared)
{
    study *look = g_new0(study, 1);
    look->rule = rule;
    look->keys = g_ptr_array_new();
    look->recent = g_array_new(FALSE, FALSE, sizeof(recent));
    if (compares)
        enter_contenders(look);
    rn_pool_init(&look->pool, memory_bytes);
    rn_account_open(&look->account, &look->pool);
    look->keeps_trace = shared != NULL;
    trace_init(&look->trace, shared);
    look->bases = g_ptr_array_new_with_free_func(g_free);
    look->basis_indexes = g_hash_table_new(basis_hash, basis_equal);
    return look;
}

/* A state that grows holds only the last period. */
static void discard_grown(study *look, key_study *key)
{
    for (size_t i = 1; i < look->contender_count; i++) {
        const rn_algorithm *algorithm = look->contenders[i].algorithm;
        if (!algorithm->discard)
            continue;
        algorithm->discard(&key->lanes[i].state, &look->account);
        key->lanes[i].state = (rn_state){0};
    }
}

void study_free(study *look)
{
    if (!look)
        return;
    for (guint i = 0; i < look->keys->len; i++)
        discard_grown(look, look->keys->pdata[i]);
    rn_account_close(&look->account);
    rn_pool_destroy(&look->pool);
    trace_clear(&look->trace);
    g_hash_table_unref(look->basis_indexes);
    g_ptr_array_unref(look->bases);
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
        for (size_t i = 0; i < look->contender_count; i++)
            old->key->lanes[i].granted -= old->granted_by & 1U << i ? old->cost : 0;
        if (old->key->asked == 0)
            discard_grown(look, old->key);
    }
    if (look->recent_start > look->recent->len / 2) {
        g_array_remove_range(look->recent, 0, look->recent_start);
        look->recent_start = 0;
    }
}

/* A window's tiers all have the rule's period, so a count in another is scaled, and rounded up. */
static rn_limit limit_for(study *look, const rn_algorithm *algorithm,
                          const ration_rule_decision *answer)
{
    const rn_limit *own = &rn_own_terms(look->rule)->limit;
    int64_t home_us = look->rule->period_us;
    rn_limit limit = {.count = answer->limit, .period = home_us, .longest_wait = own->longest_wait};
    bool has_other_period = answer->period_us != home_us;
    look->scaled_periods |= has_other_period;
    if (algorithm->is_bucket) {
        limit.burst = rn_is_bucket(look->rule->algorithm) ? answer->burst : limit.count;
        limit.period = answer->period_us;
        limit.home_period = has_other_period ? home_us : 0;
        return limit;
    }
    if (has_other_period)
        limit.count = (uint64_t)MIN(
            rn_divide_up((rn_wide)limit.count * (uint64_t)home_us, (uint64_t)answer->period_us),
            (rn_wide)RATION_MAX_COUNT);
    limit.burst = limit.count;
    if (algorithm->follows_calendar) {
        limit.calendar_window = own->calendar_window;
        limit.calendar = own->calendar;
    }
    return limit;
}

static counts contend(study *look, const rn_algorithm *algorithm, rn_state *state,
                      const sample *request)
{
    rn_limit limit = limit_for(look, algorithm, request->answer);
    rn_ask ask = {.op = RATION_CHECK, .now = request->time_us, .cost = request->cost};
    if (algorithm->reserve && !algorithm->reserve(&limit, state, ask.now, &look->account))
        look->ran_out_of_memory = true;
    rn_outcome outcome;
    algorithm->decide(&limit, state, &ask, &outcome);
    return (counts){
        .requests = 1, .denied = outcome.retry_after != 0, .delayed = outcome.delay > 0};
}

/* Gives a bit for each contender that grants the request. */
static unsigned compare(study *look, key_study *key, const sample *request)
{
    counts answers[G_N_ELEMENTS(look->contenders)] = {
        {.requests = 1,
         .denied = request->answer->reason != RATION_REASON_NONE,
         .delayed = request->was_delayed}};
    for (size_t i = 1; i < look->contender_count; i++)
        answers[i] = contend(look, look->contenders[i].algorithm, &key->lanes[i].state, request);

    unsigned granted_by = 0;
    for (size_t i = 0; i < look->contender_count; i++) {
        contender *one = &look->contenders[i];
        bool denied = answers[i].denied;
        bool granted = one->algorithm ? !denied : request->was_granted;
        counts_add(&one->counts, answers[i]);
        key->lanes[i].granted += granted ? request->cost : 0;
        one->most_granted = MAX(one->most_granted, key->lanes[i].granted);
        one->keys_denied += denied && !(key->denied_by & 1U << i);
        one->differences += answers[i].denied != answers[look->exact_index].denied;
        key->denied_by |= (unsigned)denied << i;
        granted_by |= (unsigned)granted << i;
    }
    return granted_by;
}

static uint32_t basis_index(study *look, rn_selection *selection)
{
    if (look->bases->len && !basis_varies(look->rule))
        return 0;
    basis parts = basis_of(look->rule, selection);
    void *index;
    if (g_hash_table_lookup_extended(look->basis_indexes, &parts, NULL, &index))
        return GPOINTER_TO_UINT(index);
    basis *kept = g_memdup2(&parts, sizeof parts);
    g_hash_table_insert(look->basis_indexes, kept, GUINT_TO_POINTER(look->bases->len));
    g_ptr_array_add(look->bases, kept);
    return look->bases->len - 1;
}

void study_add(study *look, key_tally *tallied, const sample *request)
{
    if (!tallied->study) {
        tallied->study = g_malloc0(sizeof(key_study) + look->contender_count * sizeof(struct lane));
        tallied->study->index = look->keys->len;
        g_ptr_array_add(look->keys, tallied->study);
    }
    key_study *key = tallied->study;
    forget_until(look, request->time_us - look->rule->period_us);
    key->asked += request->cost;
    key->peak = MAX(key->peak, key->asked);
    recent last = {request->time_us, request->cost, key, compare(look, key, request)};
    g_array_append_val(look->recent, last);
    if (look->keeps_trace)
        trace_add(&look->trace, (traced){request->time_us, request->cost, key->index,
                                         basis_index(look, request->selection)});
}
