#include "engine/sharing.h"

#include "engine/fallback.h"
#include "engine/local.h"

#include <stdlib.h>

static bool has_leases(const rn_decision *decision, const rn_part *part)
{
    return decision->engine->keeper && part->rule->sharing == RN_SHARING_LEASE;
}

static bool is_leased(const rn_decision *decision, const rn_part *part)
{
    return has_leases(decision, part) && part->claim.limit == &part->tier->limit;
}

static rn_lease_key lease_key(const rn_decision *decision, const rn_part *part)
{
    return (rn_lease_key){part->counter->leases, part->claim.fingerprint,
                          &decision->generation->users};
}

static void word_for_redis(rn_part *part)
{
    const rn_claim *claim = &part->claim;
    rn_digest digest =
        part->rule->algorithm == RATION_CONCURRENCY ? part->remote.digest : rn_digest_of(part->key);
    part->remote = (rn_script_claim){.rule_id = part->counter->id,
                                     .digest = digest,
                                     .algorithm = part->rule->algorithm,
                                     .limit = claim->limit,
                                     .cost = claim->cost,
                                     .block_for = claim->block_for,
                                     .shadow = claim->shadow};
}

/* If a rule in memory denies the check, memory's part is done here. */
static void try_memory(rn_decision *decision)
{
    if (rn_run_locally(decision, RATION_PEEK))
        return;
    decision->vetoed = true;
    rn_run_locally(decision, RATION_CHECK);
    decision->vetoed = rn_decision_is_denied(decision, RN_LOCAL_SOURCES);
    for (size_t i = 0; decision->vetoed && i < decision->part_count; i++) {
        if (decision->parts[i].source == RN_FROM_MEMORY)
            decision->parts[i].source = RN_FROM_NOWHERE;
    }
}

void rn_sharing_begin(rn_decision *decision, bool is_current)
{
    for (size_t i = 0; i < decision->part_count; i++) {
        rn_part *part = &decision->parts[i];
        part->remote.reason = RATION_REASON_NONE;
        if (part->source == RN_FROM_LEASE &&
            !rn_lease_ask(part->counter->leases, decision->op, decision->now_us, &part->claim))
            part->source = RN_FROM_REDIS;
        if (part->source == RN_FROM_REDIS) {
            decision->needs_redis = true;
            word_for_redis(part);
        }
    }
    decision->vetoed |= rn_decision_is_denied(decision, 1U << RN_FROM_LEASE);
    if (is_current && decision->needs_redis && decision->op == RATION_CHECK && !decision->vetoed)
        try_memory(decision);
}

static rn_part *part_of(rn_script_claim *claim)
{
    return (rn_part *)(void *)((char *)claim - offsetof(rn_part, remote));
}

static int by_group(const void *left, const void *right)
{
    return (int)part_of(*(rn_script_claim *const *)left)->group -
           (int)part_of(*(rn_script_claim *const *)right)->group;
}

/* Sends the first `count` of the decision's remote claims, as a job like `model` for each group. */
static size_t send_groups(rn_decision *decision, size_t count, rn_remote_job model)
{
    rn_script_claim **claims = decision->remote_claims;
    qsort(claims, count, sizeof(void *), by_group);
    model.script.now = decision->engine->clock.injected.now_ns ? decision->now_us : -1;
    model.script.hold = decision->hold;
    size_t job_count = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_group(&claims[first], &claims[end]) == 0)
            end++;
        model.script.claims = claims + first;
        model.script.claim_count = end - first;
        decision->jobs[job_count] = model;
        rn_remote_run(decision->engine->remote, &decision->jobs[job_count++]);
    }
    return job_count;
}

size_t rn_sharing_send(rn_decision *decision, uint64_t deadline_ns, void (*done)(void *),
                       void *context)
{
    bool is_check = decision->op == RATION_CHECK;
    size_t count = 0;
    for (size_t i = 0; i < decision->part_count; i++) {
        rn_part *part = &decision->parts[i];
        if (part->source != RN_FROM_REDIS)
            continue;
        if (is_check && is_leased(decision, part)) {
            rn_lease_key key = lease_key(decision, part);
            rn_lease_prepare(decision->engine->keeper, &key, &part->remote);
        }
        part->lease_asked = part->remote.extra;
        part->group = rn_remote_group(decision->engine->remote, &part->remote.digest);
        decision->remote_claims[count++] = &part->remote;
    }
    rn_script_job script = {.op = decision->op, .vetoed = is_check && decision->vetoed};
    return send_groups(decision, count, (rn_remote_job){script, deadline_ns, done, context});
}

static void tell_lease(const rn_decision *decision, rn_part *part, ration_op op, uint64_t asked)
{
    if (!has_leases(decision, part))
        return;
    rn_lease_key key = lease_key(decision, part);
    rn_lease_learn(&key, op, asked, decision->now_us, &part->remote);
}

/* Redis may have denied a check for the very units that it had just leased to this node. Another
 * rule in Redis would have been left uncharged by that denial, which must then stand. */
static bool spend_fresh_lease(const rn_decision *decision, rn_part *part)
{
    if (!part->remote.reason || decision->op != RATION_CHECK || decision->vetoed ||
        !is_leased(decision, part))
        return false;
    for (size_t i = 0; i < decision->part_count; i++) {
        const rn_part *other = &decision->parts[i];
        if (other != part && other->source == RN_FROM_REDIS && other->group == part->group)
            return false;
    }
    return rn_lease_ask(part->counter->leases, RATION_CHECK, decision->now_us, &part->claim) &&
           !part->claim.reason;
}

void rn_sharing_receive(rn_decision *decision)
{
    for (size_t i = 0; i < decision->part_count; i++) {
        rn_part *part = &decision->parts[i];
        if (part->source != RN_FROM_REDIS)
            continue;
        tell_lease(decision, part, decision->op, part->lease_asked);
        if (part->remote.failed) {
            decision->fell_back = true;
            rn_fallback_begin(decision, part);
            continue;
        }
        if (spend_fresh_lease(decision, part)) {
            part->source = RN_FROM_LEASE;
            continue;
        }
        rn_fallback_clear(decision, part);
        part->claim.reason = part->remote.reason;
        part->claim.outcome = part->remote.outcome;
        part->claim.uncounted = false;
    }
    decision->vetoed = rn_decision_is_denied(decision, ~RN_LOCAL_SOURCES);
}

static bool needs_undo(const rn_part *part)
{
    return part->source == RN_FROM_REDIS && part->remote.charged && part->claim.cost > 0;
}

/* After a denial by Redis the lease was spent only just now, so it is still the same one. */
static void undo_lease(const rn_decision *decision, rn_part *part)
{
    int64_t spent_at_us = part->remote.reason ? INT64_MAX : decision->now_us;
    rn_lease_undo(part->counter->leases, spent_at_us, &part->claim);
}

bool rn_sharing_settle(rn_decision *decision)
{
    bool takes_back = !rn_run_locally(decision, decision->op) && decision->op == RATION_CHECK;
    bool undoes_redis = false;
    for (size_t i = 0; (takes_back || decision->needs_redis) && i < decision->part_count; i++) {
        rn_part *part = &decision->parts[i];
        if (part->source == RN_FROM_FALLBACK)
            rn_fallback_end(decision, part);
        if (takes_back && part->source == RN_FROM_LEASE && !part->claim.reason)
            undo_lease(decision, part);
        undoes_redis |= takes_back && needs_undo(part);
    }
    return undoes_redis;
}

size_t rn_sharing_send_undo(rn_decision *decision, void (*done)(void *), void *context)
{
    size_t count = 0;
    for (size_t i = 0; i < decision->part_count; i++) {
        if (needs_undo(&decision->parts[i])) {
            decision->remote_claims[count] = &decision->parts[i].remote;
            decision->remote_claims[count++]->extra = 0;
        }
    }
    decision->undo_count = count;
    rn_script_job script = {.op = RATION_REFUND, .undo = true};
    uint64_t deadline_ns = rn_remote_deadline_ns(decision->engine->remote);
    return send_groups(decision, count, (rn_remote_job){script, deadline_ns, done, context});
}

void rn_sharing_receive_undo(rn_decision *decision)
{
    for (size_t i = 0; i < decision->undo_count; i++) {
        rn_part *part = part_of(decision->remote_claims[i]);
        tell_lease(decision, part, RATION_REFUND, 0);
        if (!part->remote.failed)
            part->claim.outcome = part->remote.outcome;
    }
}
