/* From requests to claims. Planning needs no lock and starts the memory fetches, and a batch plans
 * ahead of the coordinator, so that those fetches overlap. */
#include "engine/annexes.h"
#include "engine/direct.h"
#include "engine/extras.h"
#include "engine/hashing.h"
#include "engine/terms.h"
#include "engine/ticket.h"
#include "engine/ticket_return.h"

#include <ration/piece.h>

#define HASHED_TOGETHER 4
#define FETCHED_AHEAD 3
#define PLANNED_AHEAD (HASHED_TOGETHER + FETCHED_AHEAD + 1)
#define REQUESTS_PER_CLOCK_READING 16

RN_NEVER_INLINE void plan_more(rn_decision *decision, const ration_request *request)
{
    const ration_status *status = &decision->answer.status;
    if (decision->hashes_later)
        rn_hash_keys(&(ration_decision *){&decision->answer}, 1);
    if (*status == RATION_OK && (decision->has_extras || request->idempotency_key.size))
        rn_extras_plan(decision, request);
    if (*status == RATION_OK && decision->has_annexes)
        rn_annexes_plan(decision, request);
    if (*status == RATION_OK && decision->has_ticket)
        rn_ticket_plan(decision);
}

static void plan_selected(rn_decision *decision, const ration_request *request)
{
    const rn_selection *selection = decision->selection;
    rn_decision_reserve(decision, selection->count + (request->idempotency_key.size > 0));
    uint64_t fingerprint = 0;
    bool holds_slots = false;
    for (size_t i = 0; i < selection->count && decision->answer.status == RATION_OK; i++) {
        rn_selected *selected = &selection->items[i];
        if (!selected->repeats_key && !decision->hashes_later)
            fingerprint = rn_fingerprint_of(decision->engine, selected->key);
        rn_item *item = rn_terms_add(decision, selected);
        if (!item)
            continue;
        if (decision->hashes_later)
            item->claim.key = selected->key;
        else
            rn_item_set_key(item, selected->key, fingerprint);
        holds_slots |= item->claim.counter->algorithm->holds_slots;
    }
    if (G_UNLIKELY(decision->has_extras || decision->has_annexes || holds_slots ||
                   request->idempotency_key.size)) {
        decision->has_ticket |= holds_slots && decision->op == RATION_CHECK;
        plan_more(decision, request);
    }
}

static void plan_rules(const ration_request *request, rn_decision *decision)
{
    rn_selection *selection = decision->selection;
    if (!rn_select(decision->generation->policy, request, selection)) {
        rn_decision_fail(decision, RATION_ERROR_REQUEST, selection->error);
        return;
    }
    if (rn_takes_ticket(request->op)) {
        decision->hashes_later = false; /* a ticket has the fingerprints */
        rn_plan_return(decision, request);
        return;
    }
    decision->has_annexes = rn_takes_duration(request->op);
    if (rn_takes_sample(request->op))
        rn_terms_learn(decision, request);
    plan_selected(decision, request);
}

static void plan_overdraft(rn_decision *decision, const ration_overdraft *overdraft)
{
    if (decision->answer.status != RATION_OK || decision->op != RATION_CHECK)
        return;
    RN_EACH_ITEM (item, decision) {
        rn_claim *claim = &item->claim;
        if (!item->is_open || !claim->cost || claim->options.peeks ||
            !rn_claim_has_counter(claim) || claim->counter->algorithm->names_entries)
            continue;
        if (overdraft->all)
            claim->options.overdraft = RN_OVERDRAFT_IF_ANY_DENIES;
        else if (!item->rule && overdraft->limits && overdraft->limits[item - decision->items])
            claim->options.overdraft = RN_OVERDRAFT_IF_IT_DENIES;
    }
}

static void begin(rn_decision *decision, const ration_request *request, int64_t now_us)
{
    rn_decision_begin(decision);
    decision->op = request->op;
    decision->now_us = now_us;
}

/* Returns the bytes that the decision needs. */
static size_t plan(const ration_request *requests, const ration_direct *directs,
                   const ration_overdraft *overdrafts, rn_decision *decision, size_t index,
                   int64_t now_us, size_t item_size)
{
    begin(decision, &requests[index], now_us);
    decision->hashes_later = true;
    bool is_direct = directs && directs[index].count;
    if (is_direct && requests[index].idempotency_key.size)
        rn_decision_fail(decision, RATION_ERROR_REQUEST,
                         "an idempotency key goes only with a policy's rules; leave it out");
    else if (is_direct)
        rn_plan_direct(decision, &directs[index]);
    else
        plan_rules(&requests[index], decision);
    if (overdrafts)
        plan_overdraft(decision, &overdrafts[index]);
    return decision->item_count * item_size +
           (is_direct ? decision->keys->len : decision->selection->size);
}

static bool belongs_to(const ration_engine *engine, ration_decision *decision)
{
    return decision && rn_decision_of(decision)->engine == engine;
}

ration_status ration_engine_submit(ration_engine *engine, const ration_request *requests,
                                   ration_decision *const *decisions, size_t count,
                                   ration_done_fn done, void *context)
{
    return ration_engine_submit_overdraft(engine, requests, NULL, NULL, decisions, count, done,
                                          context);
}

ration_status ration_engine_submit_direct(ration_engine *engine, const ration_request *requests,
                                          const ration_direct *directs,
                                          ration_decision *const *decisions, size_t count,
                                          ration_done_fn done, void *context)
{
    return ration_engine_submit_overdraft(engine, requests, directs, NULL, decisions, count, done,
                                          context);
}

ration_status ration_engine_submit_overdraft(ration_engine *engine, const ration_request *requests,
                                             const ration_direct *directs,
                                             const ration_overdraft *overdrafts,
                                             ration_decision *const *decisions, size_t count,
                                             ration_done_fn done, void *context)
{
    ration_piece whole = {.most_bytes = SIZE_MAX, .most_us = INT64_MAX};
    return ration_engine_submit_piece(engine, requests, directs, overdrafts, decisions, count,
                                      &whole, done, context);
}

static bool is_full(ration_engine *engine, const ration_piece *piece, int64_t began_us)
{
    return piece->bytes >= piece->most_bytes ||
           (piece->count % REQUESTS_PER_CLOCK_READING == 0 && piece->most_us != INT64_MAX &&
            rn_engine_now_us(engine) - began_us >= piece->most_us);
}

ration_status ration_engine_submit_piece(ration_engine *engine, const ration_request *requests,
                                         const ration_direct *directs,
                                         const ration_overdraft *overdrafts,
                                         ration_decision *const *decisions, size_t count,
                                         ration_piece *piece, ration_done_fn done, void *context)
{
    if (!engine || !piece || (count && (!requests || !decisions)))
        return RATION_ERROR_ARGUMENT;
    for (size_t i = 0; i < count; i++) {
        if (!belongs_to(engine, decisions[i]))
            return RATION_ERROR_ARGUMENT;
    }
    if (rn_engine_is_inherited(engine))
        return RATION_ERROR_FORK;

    int64_t now_us = rn_engine_now_us(engine);
    size_t item_size = rn_item_size(engine);
    piece->count = piece->bytes = 0;
    rn_waiting *waiting = NULL;
    for (size_t i = 0, hashed = 0, fetched = 0; i < count; i++) {
        while (piece->count < RN_MIN(count, i + PLANNED_AHEAD)) {
            piece->bytes +=
                plan(requests, directs, overdrafts, rn_decision_of(decisions[piece->count]),
                     piece->count, now_us, item_size);
            if (++piece->count < count && is_full(engine, piece, now_us))
                count = piece->count;
            if (piece->count == hashed + HASHED_TOGETHER || piece->count == count) {
                rn_hash_keys(decisions + hashed, piece->count - hashed);
                hashed = piece->count;
            }
        }
        while (fetched < RN_MIN(count, i + FETCHED_AHEAD))
            rn_fetch_around_keys(rn_decision_of(decisions[fetched++]));
        if (decisions[i]->status == RATION_OK)
            rn_coordinate(rn_decision_of(decisions[i]), &waiting);
    }
    return waiting ? rn_coordinate_rest(waiting, done, context) : RATION_OK;
}

ration_status ration_engine_decide(ration_engine *engine, const ration_request *request,
                                   ration_decision *answer)
{
    if (!answer)
        return RATION_ERROR_ARGUMENT;
    rn_decision *decision = rn_decision_of(answer);
    bool is_wrong = !engine || !request || decision->engine != engine;
    if (is_wrong || rn_engine_is_inherited(engine)) {
        ration_status status = is_wrong ? RATION_ERROR_ARGUMENT : RATION_ERROR_FORK;
        rn_decision_fail(decision, status, ration_status_text(status));
        return status;
    }
    begin(decision, request, rn_engine_now_us(engine));
    plan_rules(request, decision);
    rn_decide_now(decision);
    return answer->status;
}
