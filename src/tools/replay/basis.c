#include "tools/replay/basis.h"

#include "policy/matching.h"

basis basis_of(const rn_rule *rule, rn_selection *selection)
{
    basis parts = {.tiers = {rn_own_terms(rule), rn_own_terms(rule)}};
    if (!basis_varies(rule))
        return parts;
    rn_select_terms(selection, &(rn_selected){.rule = rule}, &parts.key);
    rn_select_rivals(selection, rule, parts.tiers);
    for (size_t i = 0; i < 2 && parts.tiers[0] != parts.tiers[1]; i++) {
        rn_selected item = {.rule = rule, .tier = parts.tiers[i]};
        parts.costs[i] = rn_select_cost(selection, &item) ? item.cost : 0;
    }
    return parts;
}

typedef struct words {
    uint64_t items[9];
} words;

/* Without the padding, which may differ. */
static words words_of(const basis *parts)
{
    const rn_key_terms *key = &parts->key;
    return (words){{(uintptr_t)parts->tiers[0], (uintptr_t)parts->tiers[1], parts->costs[0],
                    parts->costs[1], key->rate.count, (uint64_t)key->rate.period_us, key->burst,
                    (uint64_t)key->anchor_us,
                    4U * key->has_limit + 2U * key->rate.unlimited + key->has_anchor}};
}

guint basis_hash(const void *item)
{
    words all = words_of(item);
    uint64_t hash = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(all.items); i++)
        hash = (hash + all.items[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return (guint)(hash >> 32);
}

gboolean basis_equal(const void *first, const void *second)
{
    return memcmp(words_of(first).items, words_of(second).items, sizeof(words)) == 0;
}

static rn_tier inherit(rn_tier tier, uint64_t count, uint64_t burst)
{
    if (!tier.sets_limit) {
        tier.limit.count = count;
        tier.limit.burst = tier.sets_burst ? tier.limit.burst : burst;
    }
    return tier;
}

/* As the engine applies `limit_from`. A bare count leaves a bucket no smaller if it is higher, and
 * no larger if it is lower. */
static void take_key_limit(rn_limit *limit, const rn_rule *rule, bool had_none, rn_rate rate)
{
    if (rate.period_us)
        rn_limit_set_period(limit, rule, rate.period_us);
    if (rate.period_us || had_none || !rn_is_bucket(rule->algorithm))
        limit->burst = rate.count;
    else if (rate.count > limit->count)
        limit->burst = MAX(limit->burst, rate.count);
    else if (rate.count < limit->count)
        limit->burst = MIN(limit->burst, rate.count);
    limit->count = rate.count;
}

basis_terms basis_under(const basis *parts, const rn_rule *rule, uint64_t count, uint64_t burst)
{
    rn_tier rivals[] = {inherit(*parts->tiers[0], count, burst),
                        inherit(*parts->tiers[1], count, burst)};
    size_t winner = rn_is_stricter(&rivals[1], &rivals[0]);
    const rn_tier *tier = &rivals[winner];
    const rn_key_terms *key = &parts->key;
    bool takes_key_limit = key->has_limit && (tier->unlimited || tier->limit.count > 0);
    basis_terms terms = {.limit = tier->limit,
                         .cost = parts->tiers[0] == parts->tiers[1] ? NULL : &parts->costs[winner],
                         .is_unlimited = takes_key_limit ? key->rate.unlimited : tier->unlimited,
                         .is_soft = tier->soft,
                         .has_rules_count = !key->has_limit && !(parts->tiers[0]->sets_limit &&
                                                                 parts->tiers[1]->sets_limit)};
    if (takes_key_limit)
        take_key_limit(&terms.limit, rule, tier->unlimited, key->rate);
    if (key->burst && terms.limit.count)
        terms.limit.burst = key->burst;
    if (key->has_anchor) {
        terms.limit.has_anchor = true;
        terms.limit.anchor = key->anchor_us;
    }
    return terms;
}
