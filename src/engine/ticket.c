#include "engine/ticket.h"

#include "util/text/base64url.h"

#include <sodium/randombytes.h>

uint64_t rn_ticket_mask(const rn_decision *decision, uint64_t rule_id)
{
    uint64_t seed[] = {decision->hold.words[0], decision->hold.words[1], rule_id};
    return rn_memory_fingerprint(decision->engine->memory, seed, sizeof seed);
}

/* Its key is no secret. What cannot be forged is the hold, which names slots and reservations. */
uint64_t rn_ticket_seal(const void *bytes, size_t size)
{
    static const unsigned char key[RN_SIPHASH_KEY_SIZE] = "ration's tickets";
    return rn_siphash(key, bytes, size);
}

uint64_t rn_reservation_name(const rn_decision *decision, const rn_claim *claim)
{
    uint64_t seed[] = {decision->hold.words[0], decision->hold.words[1],
                       GUINT64_TO_LE(claim->counter->id)};
    return rn_ticket_seal(seed, sizeof seed) | 1;
}

static rn_unit *add_unit(GString *bytes, uint64_t rule_id)
{
    size_t start = bytes->len;
    rn_unit *unit = (void *)(g_string_set_size(bytes, start + sizeof *unit)->str + start);
    memset(unit, 0, sizeof *unit);
    unit->rule_id = GUINT64_TO_LE(rule_id);
    return unit;
}

/* A repeat on another node has the same ticket, so one with a memo names no fingerprint that only a
 * shared store would be given. */
static void add_place(rn_decision *decision, rn_item *item, GString *bytes)
{
    uint64_t rule_id = item->claim.counter->id;
    rn_unit *unit = add_unit(bytes, rule_id);
    if (!decision->memo_item || item->place == RN_LOCAL)
        unit->place.masked_fingerprint =
            GUINT64_TO_LE(item->claim.fingerprint ^ rn_ticket_mask(decision, rule_id));
    uint32_t tier = item->rule ? (uint32_t)(item->tier - item->rule->tiers) : 0;
    if (item->rule && item->rule->reserve_for_us)
        tier = MIN(tier, (1U << RN_TIER_BITS) - 1) | rn_tier_mark(item->tier) << RN_TIER_BITS;
    unit->place.tier = GUINT32_TO_LE(tier);
    unit->place.digest = *rn_claim_digest(&item->claim);
}

static void add_terms(const rn_item *item, GString *bytes)
{
    const rn_limit *limit = &item->claim.limit;
    bool is_free = !rn_claim_has_counter(&item->claim);
    if (!is_free && !rn_has_key_terms(item->rule) && !item->has_network_limit)
        return;
    rn_unit *unit = add_unit(bytes, RN_UNIT_TERMS);
    unit->terms.count = GUINT64_TO_LE(limit->count);
    unit->terms.burst = GUINT64_TO_LE(limit->burst);
    unit->terms.period_or_anchor = GUINT64_TO_LE(limit->has_anchor ? limit->anchor : limit->period);
    unit->terms.flags =
        GUINT32_TO_LE((limit->has_anchor ? RN_TERMS_ANCHORED : 0) | (is_free ? RN_TERMS_FREE : 0) |
                      (item->has_network_limit ? RN_TERMS_OF_NETWORK : 0));
}

static void add_call(const rn_item *item, GString *bytes)
{
    const rn_annex *annex = item->claim.options.annex;
    if (!rn_is_fair(annex) && !(rn_reserves(annex) && item->place == RN_SHARED))
        return;
    rn_unit *unit = add_unit(bytes, RN_UNIT_CALL);
    unit->call.tenant = GUINT64_TO_LE(annex->fair.tenant);
    unit->call.estimate = GUINT64_TO_LE(item->claim.cost);
    unit->call.weight = GUINT32_TO_LE(annex->fair.weight);
}

void rn_ticket_plan(rn_decision *decision)
{
    if (decision->spare_count == 0) {
        randombytes_buf(decision->spare_holds, sizeof decision->spare_holds);
        decision->spare_count = RN_SPARE_HOLDS;
    }
    decision->hold = decision->spare_holds[--decision->spare_count];
    RN_EACH_ITEM (item, decision) {
        if (rn_reserves(item->claim.options.annex))
            item->claim.options.annex->reserve.name = rn_reservation_name(decision, &item->claim);
    }
}

void rn_ticket_write(rn_decision *decision)
{
    GString *bytes = g_string_truncate(decision->scratch, 0);
    g_string_append_len(bytes, (const char *)&decision->hold, sizeof decision->hold);
    size_t count = decision->item_count + (decision->has_extras ? decision->hidden_count : 0);
    for (rn_item *item = decision->items; item < decision->items + count; item++) {
        if (!item->claim.counter->algorithm->holds_slots && !rn_reserves(item->claim.options.annex))
            continue;
        add_place(decision, item, bytes);
        add_terms(item, bytes);
        add_call(item, bytes);
    }
    if (decision->memo_item)
        add_place(decision, decision->memo_item, bytes);
    uint64_t seal = rn_ticket_seal(bytes->str, bytes->len);
    add_unit(bytes, RN_UNIT_SEAL)->seal = GUINT64_TO_LE(seal);
    rn_base64url_write(decision->ticket, (ration_text){bytes->str, bytes->len});
    decision->answer.ticket = decision->ticket->str;
}
