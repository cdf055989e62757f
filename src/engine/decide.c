/* From requests to decisions, in two steps: planning needs no lock and starts the memory fetches;
 * settling runs the transaction. A batch plans ahead, so that those fetches overlap. */
#include "engine/local.h"
#include "engine/pending.h"
#include "engine/sharing.h"
#include "engine/terms.h"
#include "engine/ticket.h"

#include <sodium/randombytes.h>

#define LOOKAHEAD 8

static uint64_t fingerprint_of(const ration_engine *engine, ration_text key)
{
    return key.size ? rn_memory_fingerprint(engine->store, key.data, key.size)
                    : engine->keyless_fingerprint;
}

/* A rule without a key has one counter, which is in the cache if it is busy. */
static void set_key(rn_part *part, ration_text key, uint64_t fingerprint)
{
    part->key = key;
    part->claim.fingerprint = fingerprint;
    if (part->source == RN_FROM_MEMORY && key.size)
        rn_prefetch_around(rn_prefetch(part->claim.table, fingerprint));
}

static void plan_directs(const rn_directs *directs, rn_decision *decision)
{
    rn_decision_reserve(decision, directs->count);
    for (const rn_direct *direct = directs->items; direct < directs->items + directs->count;
         direct++)
        set_key(rn_decision_add_direct(decision, direct), direct->key,
                fingerprint_of(decision->engine, direct->key));
}

static void plan_selected(rn_decision *decision)
{
    const rn_selection *selection = decision->selection;
    rn_decision_reserve(decision, selection->count);
    uint64_t fingerprint = 0;
    for (size_t i = 0; i < selection->count && decision->answer.status == RATION_OK; i++) {
        rn_selected *item = &selection->items[i];
        if (!item->repeats_key)
            fingerprint = fingerprint_of(decision->engine, item->key);
        rn_part *part = rn_terms_add(decision, item);
        if (!part)
            continue;
        set_key(part, item->key, fingerprint);
        if (part->rule->algorithm == RATION_CONCURRENCY) {
            part->remote.digest = rn_digest_of(item->key);
            decision->holds_slots = decision->op == RATION_CHECK;
        }
    }
    if (decision->holds_slots)
        randombytes_buf(&decision->hold, sizeof decision->hold);
}

static void plan_rules(const ration_request *request, rn_decision *decision)
{
    rn_selection *selection = decision->selection;
    if (!rn_select(decision->generation->policy, request, selection)) {
        rn_decision_fail(decision, RATION_ERROR_REQUEST, selection->error);
        return;
    }
    if (request->op == RATION_RELEASE) {
        if (!rn_ticket_read(decision, request))
            rn_decision_fail(decision, RATION_ERROR_REQUEST,
                             "the ticket is damaged; send it exactly as the check returned it");
        return;
    }
    if (request->op == RATION_REPORT)
        rn_terms_learn(decision, request);
    plan_selected(decision);
}

static void plan(const ration_request *requests, const rn_directs *directs,
                 ration_decision *const *decisions, size_t index, int64_t now_us)
{
    rn_decision *decision = rn_decision_of(decisions[index]);
    rn_decision_begin(decision);
    decision->op = requests[index].op;
    decision->now_us = now_us;
    if (directs && directs[index].count)
        plan_directs(&directs[index], decision);
    else
        plan_rules(&requests[index], decision);
}

/* Completes the decision, or adds it to those that wait for Redis or the state file. */
static void settle(rn_decision *decision, rn_decision **pending, rn_decision **uncommitted)
{
    if (decision->answer.status != RATION_OK)
        return;
    if (!decision->engine->remote) {
        rn_run_locally(decision, decision->op);
    } else {
        rn_sharing_begin(decision, !*pending || !(*pending)->waiting.gives_back);
        if (decision->needs_redis || *pending) {
            rn_pending_add(pending, decision);
            return;
        }
        rn_sharing_settle(decision);
    }
    rn_decision_complete(decision);
    if (decision->engine->state_file)
        rn_pending_add_uncommitted(uncommitted, decision);
}

static bool belongs_to(const ration_engine *engine, ration_decision *decision)
{
    return decision && rn_decision_of(decision)->engine == engine;
}

ration_status ration_engine_submit(ration_engine *engine, const ration_request *requests,
                                   ration_decision *const *decisions, size_t count,
                                   ration_done_fn done, void *context)
{
    return rn_engine_submit(engine, requests, NULL, decisions, count, done, context);
}

ration_status rn_engine_submit(ration_engine *engine, const ration_request *requests,
                               const rn_directs *directs, ration_decision *const *decisions,
                               size_t count, ration_done_fn done, void *context)
{
    if (!engine || (count && (!requests || !decisions)))
        return RATION_ERROR_ARGUMENT;
    for (size_t i = 0; i < count; i++) {
        if (!belongs_to(engine, decisions[i]))
            return RATION_ERROR_ARGUMENT;
    }

    int64_t now_us = rn_engine_now_us(engine);
    for (size_t i = 0; i < RN_MIN(count, LOOKAHEAD); i++)
        plan(requests, directs, decisions, i, now_us);
    rn_decision *pending = NULL;
    rn_decision *uncommitted = NULL;
    for (size_t i = 0; i < count; i++) {
        settle(rn_decision_of(decisions[i]), &pending, &uncommitted);
        if (i + LOOKAHEAD < count)
            plan(requests, directs, decisions, i + LOOKAHEAD, now_us);
    }
    return pending || uncommitted ? rn_pending_submit(pending, uncommitted, done, context)
                                  : RATION_OK;
}

ration_status ration_engine_decide(ration_engine *engine, const ration_request *request,
                                   ration_decision *decision)
{
    ration_status status = ration_engine_submit(engine, request, &decision, 1, NULL, NULL);
    if (!decision)
        return status;
    if (status != RATION_OK)
        rn_decision_fail(rn_decision_of(decision), status, ration_status_text(status));
    return decision->status;
}
