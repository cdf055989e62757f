#include "engine/extras.h"

#include "engine/ledgers.h"
#include "engine/terms.h"

#include <stdlib.h>

/* ---- Ledgers ---- */

static bool add_free_items(rn_decision *decision)
{
    const rn_selection *selection = decision->selection;
    for (rn_selected *each = selection->items; each < selection->items + selection->count; each++) {
        if (!each->is_free)
            continue;
        rn_item *item = rn_terms_add_free(decision, each);
        if (!item)
            return false;
        item->claim.key = each->key;
        item->claim.fingerprint =
            each->rule->reserve_for_us ? rn_fingerprint_of(decision->engine, each->key) : 0;
        decision->hidden_count++;
    }
    return true;
}

void rn_extras_add_ledger(rn_item *item, ration_text label)
{
    rn_claim *claim = &item->claim;
    bool is_free = item->is_free;
    item->ledger = rn_ledger_terms_of(item->rule, rn_counter_of(claim));
    item->ledger.action = is_free ? RN_LEDGER_RECORD : RN_LEDGER_FOLLOW;
    item->ledger.limit = is_free
                             ? RATION_UNLIMITED
                             : (int64_t)(item->is_soft ? item->stated.count : claim->limit.count);
    item->ledger.label = label;
    claim->options.ledger = &item->ledger;
}

/* ---- The memo ---- */

static size_t memo_key_size(const ration_request *request)
{
    size_t size = sizeof(uint16_t) + request->idempotency_key.size;
    for (size_t i = 0; i < request->attribute_count; i++)
        size += 2 * sizeof(uint16_t) + request->attributes[i].name.size +
                request->attributes[i].value.size;
    return size;
}

static char *put_text(char *end, ration_text text)
{
    uint16_t size = GUINT16_TO_LE((uint16_t)text.size);
    end = mempcpy(end, &size, sizeof size);
    return text.size ? mempcpy(end, text.data, text.size) : end;
}

static bool comes_before(ration_text a, ration_text b)
{
    return a.size != b.size ? a.size < b.size : memcmp(a.data, b.data, a.size) < 0;
}

/* The key and the attributes as they were sent, in whatever order. */
static ration_text write_memo_key(const ration_request *request, char *room)
{
    const ration_attribute *sorted[RATION_MAX_ATTRIBUTES];
    for (size_t i = 0; i < request->attribute_count; i++) {
        size_t place = i;
        for (; place && comes_before(request->attributes[i].name, sorted[place - 1]->name); place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = &request->attributes[i];
    }
    char *end = put_text(room, request->idempotency_key);
    for (size_t i = 0; i < request->attribute_count; i++)
        end = put_text(put_text(end, sorted[i]->name), sorted[i]->value);
    return (ration_text){room, (size_t)(end - room)};
}

static uint64_t variant_of(const ration_request *request)
{
    uint64_t variant = request->cost || request->exact_cost ? request->cost : 1;
    for (size_t i = 0; i < request->rule_count; i++) {
        uint64_t word;
        memcpy(&word, rn_digest_of(request->rules[i]).bytes, sizeof word);
        variant += GUINT64_FROM_LE(word);
    }
    return variant;
}

/* It lies where the use does, and is as durable. It ends when the check's slots come back. */
static rn_item *add_memo(rn_decision *decision, rn_memo memo)
{
    ration_engine *engine = decision->engine;
    rn_place place = decision->item_count ? RN_LOCAL : rn_place_of(engine, RN_SHARING_EXACT);
    bool is_durable = false;
    memo.life_us = decision->generation->policy->remember_for_us;
    RN_EACH_ITEM (item, decision) {
        place = MAX(place, item->place);
        is_durable |= item->claim.options.durable;
        item->claim.options.may_lease = false;
        if (item->claim.counter->algorithm->holds_slots)
            memo.life_us = MIN(memo.life_us, item->claim.limit.hold_for);
    }
    decision->memo = memo;
    rn_item *item = decision->memo_item = rn_decision_add(
        decision, engine->memo_counter, place, 1,
        (rn_options){.memo = &decision->memo, .shadow = true, .durable = is_durable});
    item->claim.limit = (rn_limit){0};
    item->claim.answer = (rn_answer){0};
    decision->hidden_count++;
    return item;
}

void rn_extras_plan(rn_decision *decision, const ration_request *request)
{
    const rn_operation *operation = rn_operation_of(request->op);
    bool has_memo = request->idempotency_key.size && operation->has_cost && operation->changes_use;
    bool may_have_ledgers = decision->has_extras;
    decision->has_extras = true;
    decision->hidden_count = 0;
    if (may_have_ledgers && !add_free_items(decision))
        return;

    size_t size = has_memo ? memo_key_size(request) : 0;
    RN_EACH_ITEM (item, decision)
        size += rn_has_ledger(item->rule) ? rn_ledger_label_room(item->rule, item->claim.key) : 0;
    if (size > decision->keys->len)
        g_string_set_size(decision->keys, size);
    char *room = decision->keys->str;
    for (size_t i = 0; may_have_ledgers && i < decision->item_count; i++) {
        rn_item *item = &decision->items[i];
        if (!rn_has_ledger(item->rule))
            continue;
        char *end = rn_ledger_label_write(item->rule, item->claim.key, room);
        rn_extras_add_ledger(item, (ration_text){room, (size_t)(end - room)});
        room = end;
    }
    if (!has_memo)
        return;
    ration_text key = write_memo_key(request, room);
    uint64_t fingerprint = rn_fingerprint_of(decision->engine, key);
    rn_item_set_key(
        add_memo(decision, (rn_memo){RN_MEMO_ENTER, request->op, .variant = variant_of(request)}),
        key, fingerprint);
}

void rn_extras_plan_spending(rn_decision *decision, const rn_digest *digest, uint64_t fingerprint)
{
    decision->has_extras = true;
    rn_item *item = add_memo(decision, (rn_memo){.action = RN_MEMO_SPEND});
    item->claim.key = (ration_text){0};
    item->claim.fingerprint = fingerprint;
    item->claim.digest = *digest;
    item->claim.has_digest = true;
}

/* ---- The answer ---- */

/* The first was allowed, so of what the limits say now only a ban, a block or a pause counts. */
static void answer_repeat(rn_decision *decision)
{
    bool is_undecided = decision->memo.is_pending && decision->op == RATION_CHECK;
    decision->hold = decision->memo.hold;
    RN_EACH_ITEM (item, decision) {
        rn_answer *answer = &item->claim.answer;
        answer->outcome.delay = 0;
        answer->uncounted = false;
        if (answer->reason == RATION_REASON_BLOCKED || answer->reason == RATION_REASON_PAUSED)
            continue;
        answer->reason = is_undecided ? RATION_REASON_STORE : RATION_REASON_NONE;
        answer->outcome.retry_after = is_undecided ? G_USEC_PER_SEC : 0;
    }
}

/* A ticket has expired only if none of its rules holds anything of it. */
static void answer_ticket(ration_decision *answer, bool is_good)
{
    answer->allowed = is_good;
    answer->reason = is_good ? RATION_REASON_NONE : RATION_REASON_EXPIRED;
    answer->retry_after_us = is_good ? 0 : RATION_NEVER;
}

void rn_extras_sum_up(rn_decision *decision)
{
    bool fell_back = false, is_uncounted = false, is_good = false;
    size_t shown_count = decision->item_count - decision->hidden_count;
    for (size_t i = 0; i < decision->item_count; i++) {
        rn_item *item = &decision->items[i];
        fell_back |= item->fell_back;
        is_good |= item->rule && item->claim.answer.reason != RATION_REASON_EXPIRED;
        is_uncounted |= i >= shown_count && item->claim.answer.failure == RN_UNANSWERED;
        if (item->claim.options.ledger && item->ledger.has_news)
            rn_events_note(&decision->engine->events, item->claim.counter->id, &item->claim.digest);
    }
    decision->item_count = shown_count;
    bool is_repeat = decision->memo_item && decision->memo.is_repeat;
    if (is_repeat) {
        decision->op = decision->memo.op;
        answer_repeat(decision);
    }
    rn_terms_conclude(decision);
    rn_decision_sum_up(decision);
    ration_decision *answer = &decision->answer;
    if (rn_can_expire(decision->op))
        answer_ticket(answer, is_good);
    answer->fell_back |= fell_back;
    answer->uncounted |= is_uncounted && answer->allowed;
    answer->repeated = is_repeat && answer->allowed;
    if (answer->repeated)
        answer->delay_us = decision->memo.delay_us;
}
