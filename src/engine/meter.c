#include "engine/meter.h"

#include "policy/key_text.h"

#define LEAST_SWEEP_GAP 64

ration_status ration_engine_add_meter(ration_engine *engine, ration_denial_fn *on_denial,
                                      void *context, ration_meter **meter)
{
    if (meter)
        *meter = NULL;
    if (!engine || !meter)
        return RATION_ERROR_ARGUMENT;
    if (rn_engine_is_inherited(engine))
        return RATION_ERROR_FORK;
    *meter = g_new(ration_meter, 1);
    **meter =
        (ration_meter){.engine = engine,
                       .on_denial = on_denial,
                       .context = context,
                       .tallies = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
                       .sweep_at = LEAST_SWEEP_GAP};
    pthread_mutex_lock(&engine->reload_lock);
    g_ptr_array_add(engine->meters, *meter);
    pthread_mutex_unlock(&engine->reload_lock);
    return RATION_OK;
}

void ration_meter_watch_shares(ration_meter *meter, ration_share_fn *on_share, void *context)
{
    if (!meter || rn_engine_is_inherited(meter->engine))
        return;
    rn_lock(&meter->lock);
    meter->on_share = on_share;
    meter->share_context = context;
    rn_unlock(&meter->lock);
}

void rn_meter_free(void *meter)
{
    g_hash_table_destroy(((ration_meter *)meter)->tallies);
    g_free(meter);
}

static bool has_left(const rn_tally *tally, const rn_generation *generation)
{
    const rn_rule *rule = rn_policy_find_rule(generation->policy, ration_text_of(tally->name));
    return !tally->is_direct && (!rule || generation->counters[rule->index]->tally_id != tally->id);
}

/* It goes by the policy in force, as that of the decision at hand may be older. */
static void sweep(ration_meter *meter)
{
    rn_generation *generation = rn_engine_enter(meter->engine);
    GHashTableIter tallies;
    g_hash_table_iter_init(&tallies, meter->tallies);
    for (void *tally; g_hash_table_iter_next(&tallies, NULL, &tally);) {
        if (has_left(tally, generation))
            g_hash_table_iter_remove(&tallies);
    }
    rn_engine_leave(generation);
    memset(meter->shortcuts, 0, sizeof meter->shortcuts);
    meter->sweep_at = 2 * g_hash_table_size(meter->tallies) + LEAST_SWEEP_GAP;
}

static G_GNUC_NO_INLINE rn_tally *find_tally(ration_meter *meter, const rn_item *item, uint64_t id)
{
    rn_tally *tally = g_hash_table_lookup(meter->tallies, &id);
    if (tally)
        return tally;
    if (g_hash_table_size(meter->tallies) >= meter->sweep_at)
        sweep(meter);
    size_t name_size = strlen(item->answer.name) + 1;
    tally = g_malloc0(sizeof *tally + name_size);
    tally->id = id;
    tally->is_direct = !item->rule;
    memcpy(tally->name, item->answer.name, name_size);
    g_hash_table_insert(meter->tallies, &tally->id, tally);
    return tally;
}

static inline rn_tally *tally_of(ration_meter *meter, const rn_item *item)
{
    uint64_t id = rn_counter_of(&item->claim)->tally_id;
    rn_tally **shortcut = &meter->shortcuts[id % RN_METER_SHORTCUTS];
    if (G_UNLIKELY(!*shortcut || (*shortcut)->id != id))
        *shortcut = find_tally(meter, item, id);
    return *shortcut;
}

static bool has_empty_part(const rn_rule *rule, ration_text key)
{
    for (size_t i = 0; i < rule->key_count; i++) {
        if (rn_key_take_part(rule, i, &key).size == 0)
            return true;
    }
    return false;
}

static ration_outcome outcome_of_passing(int64_t delay_us, bool degraded)
{
    if (delay_us)
        return RATION_OUTCOME_DELAYED;
    return degraded ? RATION_OUTCOME_DEGRADED : RATION_OUTCOME_ALLOWED;
}

/* Any-of claims deny together, although only one of them speaks in the verdict. */
static void count_denial(ration_meter *meter, rn_tally *tally, rn_decision *check, size_t index,
                         const rn_item *item)
{
    const rn_claim *claim = &item->claim;
    bool is_shadow = item->answer.shadow && (claim->options.shadow || !check->any_of_denies);
    tally->checks[is_shadow ? RATION_OUTCOME_SHADOW : RATION_OUTCOME_DENIED]++;
    if (meter->on_denial)
        meter->on_denial(meter->context,
                         &(ration_denial){&check->answer, index, rn_claim_hash(claim),
                                          check->now_us, item->answer.retry_after_us,
                                          item->answer.reason, is_shadow});
}

static void count_check(ration_meter *meter, rn_decision *check)
{
    const ration_decision *answer = &check->answer;
    if (answer->allowed)
        meter->counts.checks[outcome_of_passing(answer->delay_us, answer->degraded)]++;
    else
        meter->counts.denials[answer->reason]++;
    const rn_item *item = check->items;
    for (size_t i = 0; i < answer->rule_count; i++, item++) {
        const rn_outcome *outcome = &item->claim.answer.outcome;
        rn_tally *tally = tally_of(meter, item);
        if (item->rule && has_empty_part(item->rule, item->claim.key))
            tally->empty_keys++;
        if (item->answer.reason)
            count_denial(meter, tally, check, i, item);
        else if (answer->allowed && !item->claim.options.peeks)
            tally->checks[item->answer.shadow
                              ? RATION_OUTCOME_ALLOWED
                              : outcome_of_passing(outcome->delay, outcome->degraded)]++;
    }
}

static void count_other(ration_meter *meter, const rn_decision *decision)
{
    meter->counts.operations[decision->op]++;
    if (!rn_can_expire(decision->op))
        return;
    meter->counts.expired[decision->op] += decision->answer.reason == RATION_REASON_EXPIRED;
    RN_EACH_ITEM (item, decision) {
        if (item->answer.reason == RATION_REASON_EXPIRED)
            tally_of(meter, item)->expired[decision->op]++;
    }
}

static G_GNUC_NO_INLINE void tell_shares(const ration_meter *meter, rn_decision *decision)
{
    ration_decision *answer = &decision->answer;
    const rn_operation *operation = rn_operation_of(decision->op);
    if (!meter->on_share || answer->status != RATION_OK || answer->repeated ||
        !operation->has_cost || !operation->changes_use)
        return;
    for (size_t i = 0; i < answer->rule_count; i++) {
        const rn_item *item = &decision->items[i];
        const rn_annex *annex = item->claim.options.annex;
        bool is_denied = item->answer.reason != RATION_REASON_NONE;
        if (!rn_is_fair(annex) || !(is_denied ? operation->may_deny : answer->allowed))
            continue;
        uint64_t reservation = rn_reserves(annex) && !is_denied ? annex->reserve.name : 0;
        meter->on_share(
            meter->share_context,
            &(ration_share){answer, i, decision->now_us, reservation, decision->op, is_denied});
    }
}

static G_GNUC_NO_INLINE void count_trouble(ration_meter *meter, const rn_decision *decision)
{
    meter->counts.uncounted += decision->answer.uncounted;
    if (!decision->answer.fell_back)
        return;
    meter->counts.fallbacks++;
    RN_EACH_ITEM (item, decision)
        tally_of(meter, item)->fallbacks += item->fell_back;
}

void ration_meter_count(ration_meter *meter, ration_decision *const *decisions, size_t count)
{
    if (!meter || rn_engine_is_inherited(meter->engine))
        return;
    rn_lock(&meter->lock);
    for (size_t i = 0; i < count; i++) {
        rn_decision *decision = rn_decision_of(decisions[i]);
        if (G_UNLIKELY(decision->answer.status != RATION_OK))
            meter->counts.errors++;
        else if (G_LIKELY(decision->op == RATION_CHECK))
            count_check(meter, decision);
        else
            count_other(meter, decision);
        if (G_UNLIKELY(decision->has_annexes))
            tell_shares(meter, decision);
        if (G_UNLIKELY(decision->answer.fell_back || decision->answer.uncounted))
            count_trouble(meter, decision);
    }
    rn_unlock(&meter->lock);
}
