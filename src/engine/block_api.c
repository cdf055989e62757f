/* The functions of ration/overrides.h on a key's block. A key that is named so comes with no
 * request that its rule would match, so the claim is made here, as a ticket's is. */
#include "engine/annexes.h"
#include "engine/extras.h"
#include "engine/overrides/label.h"
#include "engine/overrides/rule_key.h"
#include "engine/terms.h"

typedef struct block_call {
    rn_decision *decision;
    rn_named_key key;
    uint64_t fingerprint;
    ration_block *block;
    char *cause;
} block_call;

/* For a key that is named by its id. */
static void recover_key(block_call *call)
{
    rn_decision *decision = call->decision;
    const ration_policy *policy = decision->generation->policy;
    rn_named_key *named = &call->key;
    g_autofree rn_override *override =
        rn_override_copy(&decision->engine->overrides.index, &named->id, decision->now_us);
    if (!named->label)
        named->label =
            g_strdup(!override ? RN_NO_LABEL
                               : rn_safe_label(policy, named->rule->name, named->id.scope,
                                               rn_override_text_of(override, RN_TEXT_KEY)));
    rn_rule_key_recover(policy, named);
}

/* A shared store knows a key by its digest, which is in the id. Memory needs its fingerprint. */
static char *find_key(block_call *call, const ration_override_key *key)
{
    ration_engine *engine = call->decision->engine;
    const rn_generation *generation = call->decision->generation;
    rn_named_key *named = &call->key;
    char *mistake =
        rn_order_read_key(generation->policy, &engine->overrides.direct_names, key, named);
    if (mistake)
        return mistake;
    if (!named->rule || named->id.scope != rn_override_scope(named->rule))
        return g_strdup(
            "only one key of a rule can be blocked, and not a network or a direct limit");
    if (!named->bytes)
        recover_key(call);
    if (named->bytes)
        call->fingerprint =
            rn_fingerprint_of(engine, (ration_text){named->bytes->str, named->bytes->len});
    else if (key->key_hash || rn_place_of(engine, named->rule->sharing) == RN_SHARED)
        call->fingerprint =
            rn_as_fingerprint(key->key_hash ^ generation->counters[named->rule->index]->stored.id);
    else
        return g_strdup("this node has not denied that key lately, so its id is not enough; name "
                        "it by its attributes");
    return NULL;
}

/* Tiers share a key's counter and its block, so any that counts will do. */
static const rn_tier *counting_tier(const rn_rule *rule)
{
    const rn_tier *tier = rn_own_terms(rule);
    while ((tier->unlimited || !tier->limit.count) && tier > rule->tiers)
        tier--;
    return tier;
}

static const rn_item *decide(block_call *call, ration_op op)
{
    rn_decision *decision = call->decision;
    const rn_rule *rule = call->key.rule;
    ration_text name = ration_text_of(rule->name);
    ration_request no_values = {.op = RATION_RESET, .rules = &name, .rule_count = 1};
    rn_select(decision->generation->policy, &no_values, decision->selection);
    decision->op = op;
    decision->item_count = decision->hidden_count = 0;
    rn_decision_reserve(decision, 1);
    rn_item *item = rn_decision_add_rule(decision, rule, counting_tier(rule), 0);
    item->claim.key = (ration_text){0};
    item->claim.digest = call->key.id.key;
    item->claim.has_digest = true;
    item->claim.fingerprint = call->fingerprint;
    rn_terms_change_returned(decision, item);
    if (op == RATION_RESET && rn_has_ledger(rule)) {
        decision->has_extras = true;
        rn_extras_add_ledger(item, (ration_text){0});
    }
    rn_annexes_plan(decision, &no_values);
    rn_decide_now(decision);
    return item;
}

static ration_block *show(const block_call *call, const ration_rule_decision *answer)
{
    ration_block *block = g_new(ration_block, 1);
    *block =
        (ration_block){g_strdup(rn_override_id_write(&call->key.id).text), g_strdup(answer->name),
                       g_strdup(call->key.label), answer->reason, answer->retry_after_us};
    return block;
}

static ration_status look(block_call *call, const ration_override_key *key)
{
    rn_decision *decision = call->decision;
    rn_decision_begin(decision);
    decision->now_us = rn_engine_now_us(decision->engine);
    if ((call->cause = find_key(call, key)))
        return RATION_ERROR_REQUEST;
    const rn_item *item = decide(call, RATION_PEEK);
    ration_reason reason = item->answer.reason;
    if (reason == RATION_REASON_BLOCKED || reason == RATION_REASON_PAUSED) {
        call->block = show(call, &item->answer);
        return RATION_OK;
    }
    bool is_known = !item->fell_back && reason != RATION_REASON_STORE;
    call->cause = g_strdup(is_known ? "the key is neither blocked nor paused"
                                    : "the store gave no answer on whether the key is blocked");
    return is_known ? RATION_ERROR_NOT_FOUND : RATION_ERROR_STORE;
}

static ration_status lift(block_call *call)
{
    decide(call, RATION_RESET);
    if (call->decision->answer.status == RATION_OK && !call->decision->answer.uncounted)
        return RATION_OK;
    call->cause = g_strdup("the store did not confirm that the block is lifted");
    return RATION_ERROR_STORE;
}

static ration_status run(ration_engine *engine, const ration_override_key *key, bool lifts,
                         ration_block **result, char **error)
{
    if (result)
        *result = NULL;
    if (!engine || !rn_order_key_is_sound(key))
        return rn_report(RATION_ERROR_ARGUMENT, NULL, error);
    if (rn_engine_is_inherited(engine))
        return rn_report(RATION_ERROR_FORK, NULL, error);
    block_call call = {.decision = rn_decision_of(ration_decision_new(engine))};
    ration_status status = look(&call, key);
    if (status == RATION_OK && lifts)
        status = lift(&call);
    if (status == RATION_OK && result)
        *result = g_steal_pointer(&call.block);
    ration_block_free(call.block);
    rn_named_key_clear(&call.key);
    ration_decision_free(&call.decision->answer);
    return rn_report(status, call.cause, error);
}

ration_status ration_engine_get_block(ration_engine *engine, const ration_override_key *key,
                                      ration_block **result, char **error)
{
    return run(engine, key, false, result, error);
}

ration_status ration_engine_lift_block(ration_engine *engine, const ration_override_key *key,
                                       ration_block **result, char **error)
{
    return run(engine, key, true, result, error);
}

void ration_block_free(ration_block *result)
{
    if (!result)
        return;
    g_free((char *)result->id);
    g_free((char *)result->rule);
    g_free((char *)result->key);
    g_free(result);
}
