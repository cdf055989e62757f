#include "engine/ticket.h"

#include "engine/extras.h"
#include "engine/terms.h"

#include <sodium/utils.h>
#include <stdlib.h>

#define ENCODING sodium_base64_VARIANT_URLSAFE_NO_PADDING

/* A ticket is the hold's id and then one of these for each rule and for any memo, little-endian, in
 * Base64. */
typedef struct __attribute__((packed)) place {
    uint64_t rule_id;
    uint64_t masked_fingerprint;
    uint32_t tier;
    rn_digest digest; /* for overrides, and for a shared store, where any node may release */
} place;

/* Fingerprints stay secret, or clients could search for keys that crowd one segment. */
static uint64_t mask(const rn_decision *decision, uint64_t rule_id)
{
    uint64_t seed[] = {decision->hold.words[0], decision->hold.words[1], rule_id};
    return rn_memory_fingerprint(decision->engine->memory, seed, sizeof seed);
}

/* A repeat on another node has the same ticket, so one with a memo names no fingerprint that only a
 * shared store would be given. */
static void append_place(rn_decision *decision, rn_item *item, GString *bytes)
{
    uint64_t rule_id = item->claim.counter->id;
    bool is_anywhere = decision->memo_item && item->place == RN_SHARED;
    place held = {GUINT64_TO_LE(rule_id),
                  is_anywhere ? 0
                              : GUINT64_TO_LE(item->claim.fingerprint ^ mask(decision, rule_id)),
                  item->rule ? GUINT32_TO_LE(item->tier - item->rule->tiers) : 0,
                  *rn_claim_digest(&item->claim)};
    g_string_append_len(bytes, (const char *)&held, sizeof held);
}

void rn_ticket_write(rn_decision *decision)
{
    GString *bytes = g_string_truncate(decision->scratch, 0);
    g_string_append_len(bytes, (const char *)&decision->hold, sizeof decision->hold);
    RN_EACH_ITEM (item, decision) {
        if (item->claim.counter->algorithm->holds_slots)
            append_place(decision, item, bytes);
    }
    if (decision->memo_item)
        append_place(decision, decision->memo_item, bytes);
    GString *text =
        g_string_set_size(decision->ticket, sodium_base64_encoded_len(bytes->len, ENCODING));
    decision->answer.ticket =
        sodium_bin2base64(text->str, text->len, (unsigned char *)bytes->str, bytes->len, ENCODING);
}

static bool is_wanted(const rn_decision *decision, const ration_request *request,
                      const rn_rule *rule)
{
    for (size_t i = 0; i < request->rule_count; i++) {
        if (rn_policy_find_rule(decision->generation->policy, request->rules[i]) == rule)
            return true;
    }
    return request->rule_count == 0;
}

static uint64_t fingerprint_of(const rn_decision *decision, const place *held)
{
    return rn_as_fingerprint(GUINT64_FROM_LE(held->masked_fingerprint) ^
                             mask(decision, GUINT64_FROM_LE(held->rule_id)));
}

static void add_place(rn_decision *decision, const ration_request *request, const place *held)
{
    uint64_t rule_id = GUINT64_FROM_LE(held->rule_id);
    const rn_rule *rule = g_hash_table_lookup(decision->generation->rules_by_id, &rule_id);
    if (!rule || !rn_holds_slots(rule->algorithm) || !is_wanted(decision, request, rule))
        return;
    /* The tier only words the answer, so it may as well be another after a reload. */
    const rn_tier *tier = &rule->tiers[RN_MIN(GUINT32_FROM_LE(held->tier), rule->tier_count - 1)];
    for (size_t i = 0; tier->unlimited && i < rule->tier_count; i++)
        tier = &rule->tiers[i];
    if (tier->unlimited && !rule->limit_from &&
        !rn_terms_find_limit(decision, rule, &held->digest, &(rn_override_effect){0}))
        return;
    rn_item *item = rn_decision_add_rule(decision, rule, tier, 0);
    item->claim.key = (ration_text){0};
    item->claim.digest = held->digest;
    item->claim.has_digest = true;
    item->claim.fingerprint = fingerprint_of(decision, held);
}

static int by_policy_order(const void *left, const void *right)
{
    const rn_rule *a = ((const rn_item *)left)->rule;
    const rn_rule *b = ((const rn_item *)right)->rule;
    return (a > b) - (a < b);
}

bool rn_ticket_read(rn_decision *decision, const ration_request *request)
{
    ration_text text = request->ticket;
    if (text.size > sodium_base64_encoded_len(sizeof(place) * (RATION_MAX_RULES + 2), ENCODING))
        return false;
    char *bytes = g_string_set_size(decision->scratch, text.size)->str;
    size_t size = 0;
    if (sodium_base642bin((unsigned char *)bytes, text.size, text.data, text.size, NULL, &size,
                          NULL, ENCODING) != 0 ||
        size <= sizeof(rn_hold_id) || (size - sizeof(rn_hold_id)) % sizeof(place) != 0)
        return false;

    rn_decision_reserve(decision, size / sizeof(place));
    memcpy(&decision->hold, bytes, sizeof(rn_hold_id));
    for (size_t offset = sizeof(rn_hold_id); offset < size; offset += sizeof(place))
        add_place(decision, request, (const place *)(bytes + offset));

    /* No real ticket names a rule twice, and a transaction would wait for its own lock. */
    if (decision->item_count > 1)
        qsort(decision->items, decision->item_count, sizeof(rn_item), by_policy_order);
    for (size_t i = 1; i < decision->item_count; i++) {
        if (decision->items[i].rule == decision->items[i - 1].rule)
            return false;
    }
    for (size_t i = 0; i < decision->item_count; i++)
        rn_terms_change_released(decision, &decision->items[i]);
    const place *last = (const place *)(bytes + size - sizeof(place));
    rn_digest digest = last->digest;
    if (GUINT64_FROM_LE(last->rule_id) == decision->engine->memo_counter->stored.id)
        rn_extras_plan_spending(decision, &digest, fingerprint_of(decision, last));
    return true;
}
