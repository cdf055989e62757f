#include "engine/ticket_return.h"

#include "engine/annexes.h"
#include "engine/extras.h"
#include "engine/terms.h"
#include "engine/ticket.h"
#include "util/text/base64url.h"

#include <stdlib.h>

#define MOST_UNITS (3 * RATION_MAX_RULES + 2)

typedef struct reading {
    rn_decision *decision;
    const ration_request *request;
    const rn_unit *units, *end;
    bool has_true_cost;
} reading;

static const char damaged[] = "the ticket is damaged; send it exactly as the check returned it";

/* One of format 1 has no seal, and can only be released. */
static bool decode(reading *self)
{
    ration_text text = self->request->ticket;
    GString *scratch = self->decision->scratch;
    if (text.size > sizeof(rn_unit) * (MOST_UNITS + 1) / 3 * 4 || !rn_base64url_read(scratch, text))
        return false;
    const char *bytes = scratch->str;
    size_t size = scratch->len;
    if (size <= sizeof(rn_hold_id) || (size - sizeof(rn_hold_id)) % sizeof(rn_unit) != 0)
        return false;
    memcpy(&self->decision->hold, bytes, sizeof(rn_hold_id));
    self->units = (const void *)(bytes + sizeof(rn_hold_id));
    self->end = (const void *)(bytes + size);
    if (GUINT64_FROM_LE(self->end[-1].rule_id) != RN_UNIT_SEAL)
        return !rn_can_expire(self->request->op);
    char sealed[sizeof(rn_unit) - sizeof(uint64_t)] = {0};
    uint64_t seal = GUINT64_TO_LE(rn_ticket_seal(bytes, size - sizeof(rn_unit)));
    memcpy(sealed, &seal, sizeof seal);
    return --self->end > self->units &&
           memcmp(bytes + size - sizeof sealed, sealed, sizeof sealed) == 0;
}

static bool is_wanted(const reading *self, const rn_rule *rule)
{
    const ration_request *request = self->request;
    if (!rn_holds_slots(rule->algorithm) && !(rule->reserve_for_us && rn_can_expire(request->op)))
        return false;
    for (size_t i = 0; i < request->rule_count; i++) {
        if (rn_policy_find_rule(self->decision->generation->policy, request->rules[i]) == rule)
            return true;
    }
    return request->rule_count == 0;
}

/* The unit of that kind which adds to a place, or NULL. */
static const rn_unit *find_addition(const reading *self, const rn_unit *place, uint64_t kind)
{
    for (const rn_unit *unit = place + 1; unit < self->end && unit <= place + 2; unit++) {
        uint64_t id = GUINT64_FROM_LE(unit->rule_id);
        if (id == kind || id > RN_UNIT_CALL)
            return id == kind ? unit : NULL;
    }
    return NULL;
}

static uint64_t fingerprint_of(const reading *self, const rn_unit *unit)
{
    return rn_as_fingerprint(GUINT64_FROM_LE(unit->place.masked_fingerprint) ^
                             rn_ticket_mask(self->decision, GUINT64_FROM_LE(unit->rule_id)));
}

static bool set_terms(rn_item *item, const rn_unit *unit)
{
    rn_limit *limit = &item->claim.limit;
    int64_t time_us = (int64_t)GUINT64_FROM_LE(unit->terms.period_or_anchor);
    limit->count = GUINT64_FROM_LE(unit->terms.count);
    limit->burst = GUINT64_FROM_LE(unit->terms.burst);
    bool is_bucket = rn_is_bucket(item->rule->algorithm);
    bool is_anchored = GUINT32_FROM_LE(unit->terms.flags) & RN_TERMS_ANCHORED;
    item->has_network_limit = GUINT32_FROM_LE(unit->terms.flags) & RN_TERMS_OF_NETWORK;
    if (limit->count > RATION_MAX_COUNT || limit->burst > RATION_MAX_COUNT ||
        (!is_bucket && limit->burst != limit->count) ||
        (is_bucket && (time_us < 1000 || time_us > RATION_MAX_PERIOD / 1000)) ||
        (is_anchored && (time_us < -RN_LATEST_NS / 1000 || time_us > RN_LATEST_NS / 1000)))
        return false;
    if (is_bucket) {
        rn_limit_set_period(limit, item->rule, time_us);
    } else if (is_anchored && limit->anchor_varies) {
        limit->has_anchor = true;
        limit->anchor = time_us;
    }
    return true;
}

static const rn_tier *find_marked(const rn_rule *rule, uint32_t word)
{
    uint32_t place = rule->reserve_for_us ? word % (1U << RN_TIER_BITS) : word;
    const rn_tier *tier = &rule->tiers[RN_MIN(place, rule->tier_count - 1)];
    if (!rule->reserve_for_us || rn_tier_mark(tier) == word >> RN_TIER_BITS)
        return tier;
    for (size_t i = 0; i < rule->tier_count; i++) {
        if (rn_tier_mark(&rule->tiers[i]) == word >> RN_TIER_BITS)
            return &rule->tiers[i];
    }
    return tier;
}

/* After a reload the tier may be another. NULL if the rule now counts nothing of the key. */
static const rn_tier *find_tier(const reading *self, const rn_rule *rule, const rn_unit *unit,
                                bool has_terms)
{
    const rn_tier *tier = find_marked(rule, GUINT32_FROM_LE(unit->place.tier));
    rn_digest digest = unit->place.digest;
    if (!tier->unlimited || has_terms ||
        rn_terms_find_limit(self->decision, rule, &digest, &(rn_override_effect){0}))
        return tier;
    for (size_t i = 0; tier->unlimited && i < rule->tier_count; i++)
        tier = &rule->tiers[i];
    return tier->unlimited && !rule->limit_from ? NULL : tier;
}

static void add_annex(const reading *self, rn_item *item, const rn_unit *call)
{
    rn_annex *annex = rn_annex_add(self->decision, item);
    annex->reserve.name = rn_reservation_name(self->decision, &item->claim);
    annex->reserve.estimate = call ? GUINT64_FROM_LE(call->call.estimate) : item->claim.cost;
    if (!call || !item->rule->fair_by)
        return;
    annex->fair.tenant = GUINT64_FROM_LE(call->call.tenant);
    annex->fair.weight = RN_MIN(GUINT32_FROM_LE(call->call.weight), RN_MAX_WEIGHT);
}

/* NULL, or why the request is wrong. */
static const char *add_place(reading *self, const rn_unit *unit)
{
    rn_decision *decision = self->decision;
    uint64_t rule_id = GUINT64_FROM_LE(unit->rule_id);
    const rn_rule *rule = g_hash_table_lookup(decision->generation->rules_by_id, &rule_id);
    if (!rule || !is_wanted(self, rule))
        return NULL;
    const rn_unit *terms = find_addition(self, unit, RN_UNIT_TERMS);
    const rn_unit *call = find_addition(self, unit, RN_UNIT_CALL);
    bool is_free = terms && GUINT32_FROM_LE(terms->terms.flags) & RN_TERMS_FREE;
    rn_selected selected = {rule, .tier = find_tier(self, rule, unit, terms != NULL)};
    if (!selected.tier || (is_free && !rule->history))
        return NULL;
    if (decision->op == RATION_SETTLE && rule->reserve_for_us) {
        if (!rn_select_true_cost(decision->selection, &selected))
            return decision->selection->error;
        self->has_true_cost |= !selected.tier->cost.fixed;
    }
    rn_item *item = rn_decision_add_rule(decision, rule, selected.tier, selected.cost);
    item->claim.key = (ration_text){0};
    item->claim.digest = unit->place.digest;
    item->claim.has_digest = true;
    item->claim.fingerprint = fingerprint_of(self, unit);
    item->is_free = is_free;
    if (is_free)
        item->claim.options = (rn_options){.shadow = true, .durable = rule->durable};
    if (rule->reserve_for_us || (call && rule->fair_by))
        add_annex(self, item, call);
    return terms && !set_terms(item, terms) ? damaged : NULL;
}

/* Those that the caller never sees come last. */
static int by_policy_order(const void *left, const void *right)
{
    const rn_item *a = left, *b = right;
    return a->is_free != b->is_free ? a->is_free - b->is_free
                                    : (a->rule > b->rule) - (a->rule < b->rule);
}

/* No real ticket names a rule twice, and a transaction would wait for its own lock. */
static bool sort_items(rn_decision *decision)
{
    if (decision->item_count > 1)
        qsort(decision->items, decision->item_count, sizeof(rn_item), by_policy_order);
    for (size_t i = 1; i < decision->item_count; i++) {
        if (decision->items[i].rule == decision->items[i - 1].rule)
            return false;
    }
    return true;
}

static void complete_item(rn_decision *decision, rn_item *item)
{
    if (!item->is_free)
        rn_terms_change_returned(decision, item);
    decision->hidden_count += item->is_free;
    if (rn_has_ledger(item->rule))
        rn_extras_add_ledger(item, (ration_text){0});
}

/* A ticket that has no rules here has expired, whatever its cost. */
static bool lacks_cost(const reading *self)
{
    const ration_request *request = self->request;
    return request->op == RATION_SETTLE && !request->cost && !request->exact_cost &&
           !self->has_true_cost && (self->decision->item_count || !request->attribute_count);
}

static const char *read_ticket(reading *self)
{
    rn_decision *decision = self->decision;
    if (!decode(self))
        return damaged;
    rn_decision_reserve(decision, (size_t)(self->end - self->units));
    for (const rn_unit *unit = self->units; unit < self->end; unit++) {
        const char *problem = add_place(self, unit);
        if (problem)
            return problem;
    }
    if (!sort_items(decision))
        return damaged;
    if (lacks_cost(self))
        return "settle needs the true cost; send it as cost, or in the attribute that a rule takes "
               "its cost from";
    decision->has_extras = rn_can_expire(decision->op);
    decision->hidden_count = 0;
    RN_EACH_ITEM (item, decision)
        complete_item(decision, item);
    const rn_unit *last = self->end - 1;
    rn_digest digest = last->place.digest;
    if (GUINT64_FROM_LE(last->rule_id) == decision->engine->memo_counter->stored.id &&
        rn_operation_of(decision->op)->frees_slots && decision->item_count)
        rn_extras_plan_spending(decision, &digest, fingerprint_of(self, last));
    return NULL;
}

void rn_plan_return(rn_decision *decision, const ration_request *request)
{
    const char *problem = read_ticket(&(reading){decision, .request = request});
    if (problem)
        rn_decision_fail(decision, RATION_ERROR_REQUEST, problem);
}
