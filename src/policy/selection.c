#include "policy/selection.h"

#include "core/base/arithmetic.h"
#include "core/base/spinlock.h"
#include "policy/index.h"
#include "policy/patterns.h"
#include "policy/tables.h"

/* What a small rule's conditions, key and tiers take, which policy.c lays out one after another. */
#define USUAL_PARTS_SIZE 512

typedef struct workspace {
    rn_selection selection;
    size_t capacity; /* of the selection's items */
    rn_values values;
    GString *keys;                   /* one after another */
    rn_rule_set *candidates, *tiers; /* NULL until needed, as they are most of a decision's size */
    char error[RN_ERROR_SIZE];
} workspace;

/* Which form of a path that has `..` is held against a condition. */
typedef enum reading {
    RESOLVED,
    UNRESOLVED,
    EITHER,
    BOTH
} reading;

static inline rn_rule_set *set_at(rn_rule_set **set)
{
    if (G_UNLIKELY(!*set))
        *set = g_new0(rn_rule_set, 1);
    return *set;
}

rn_selection *rn_selection_new(void)
{
    workspace *work = g_new0(workspace, 1);
    work->keys = g_string_new(NULL);
    return &work->selection;
}

void rn_selection_free(rn_selection *selection)
{
    if (!selection)
        return;
    workspace *work = (workspace *)selection;
    rn_values_clear(&work->values);
    g_string_free(work->keys, TRUE);
    g_free(work->candidates);
    g_free(work->tiers);
    g_free(selection->items);
    g_free(work);
}

size_t rn_selection_room(const rn_selection *selection)
{
    const workspace *work = (const workspace *)selection;
    return work->capacity * sizeof(rn_selected) + work->keys->allocated_len +
           rn_values_room(&work->values);
}

static bool clause_holds(const rn_clause *clause, const rn_value *value, reading how)
{
    bool fits = rn_patterns_fit(clause->patterns, value, value->text);
    if (value->unresolved.size == 0 || how == RESOLVED || how == (fits ? EITHER : BOTH))
        return fits;
    return rn_patterns_fit(clause->patterns, value, value->unresolved);
}

/* Sets `ambiguous` if it meets a value with two forms. */
static inline bool holds(const rn_condition *condition, rn_values *values, reading how,
                         bool *ambiguous)
{
    for (size_t i = 0; i < condition->clause_count; i++) {
        const rn_clause *clause = &condition->clauses[i];
        const rn_value *value = rn_values_get(values, clause->attribute);
        *ambiguous |= value->unresolved.size > 0;
        if (!clause_holds(clause, value, how))
            return false;
    }
    return true;
}

RN_NEVER_INLINE const rn_tier *look_up_tier(workspace *work, const rn_rule *rule, reading how,
                                            bool *ambiguous)
{
    const rn_tier *found = NULL;
    for (size_t first = 0; !found && first < rule->tier_count - 1; first += RATION_MAX_RULES) {
        rn_index_find(rule->tier_indexes[first / RATION_MAX_RULES], &work->values,
                      set_at(&work->tiers));
        for (size_t index; rn_rule_set_take(set_at(&work->tiers), &index);) {
            if (!found && holds(rule->tiers[first + index].match, &work->values, how, ambiguous))
                found = &rule->tiers[first + index];
        }
    }
    return found ? found : rn_own_terms(rule);
}

static inline const rn_tier *first_tier(workspace *work, const rn_rule *rule, reading how,
                                        bool *ambiguous)
{
    const rn_tier *tier = rule->tiers;
    if (tier->match && rule->tier_indexes)
        return look_up_tier(work, rule, how, ambiguous);
    while (tier->match && !holds(tier->match, &work->values, how, ambiguous))
        tier++;
    return tier;
}

static bool is_stricter(const rn_tier *a, const rn_tier *b)
{
    if (a->unlimited || b->unlimited)
        return !a->unlimited;
    if (a->soft != b->soft)
        return b->soft;
    /* Count over cost, compared without dividing. A cost that is not fixed stands as 1. */
    unsigned __int128 a_share =
        (unsigned __int128)a->limit.count * (b->cost.fixed ? b->cost.amount : 1);
    unsigned __int128 b_share =
        (unsigned __int128)b->limit.count * (a->cost.fixed ? a->cost.amount : 1);
    if (a->limit.period != b->limit.period) {
        a_share = (a_share << 24) / (uint64_t)a->limit.period;
        b_share = (b_share << 24) / (uint64_t)b->limit.period;
    }
    return a_share != b_share ? a_share < b_share : a->limit.burst < b->limit.burst;
}

/* NULL if the rule does not apply. A `..` in the path never makes for a better tier. */
static const rn_tier *find_tier(workspace *work, const rn_rule *rule)
{
    rn_values *values = &work->values;
    bool ambiguous = false;
    if ((rule->match && !holds(rule->match, values, EITHER, &ambiguous)) ||
        (rule->except && holds(rule->except, values, BOTH, &ambiguous)))
        return NULL;
    const rn_tier *tier = first_tier(work, rule, RESOLVED, &ambiguous);
    if (ambiguous) {
        const rn_tier *other = first_tier(work, rule, UNRESOLVED, &ambiguous);
        tier = is_stricter(other, tier) ? other : tier;
    }
    return tier;
}

static bool cost_from_attribute(workspace *work, const rn_attribute *attribute, rn_selected *item)
{
    ration_text text = rn_values_get(&work->values, attribute)->text;
    if (text.size == 0)
        return rn_refuse(work->error,
                         "the rule %s takes its cost from the attribute %s, which is missing; send "
                         "it as a whole number",
                         rn_quote(ration_text_of(item->rule->name)).text,
                         rn_quote(attribute->name).text);
    size_t i = 0;
    for (; i < text.size && g_ascii_isdigit(text.data[i]) && item->cost <= RATION_MAX_COUNT; i++)
        item->cost = item->cost * 10 + (uint64_t)(text.data[i] - '0');
    if (i == text.size && item->cost <= RATION_MAX_COUNT)
        return true;
    bool is_hidden = attribute->secret || attribute->by;
    return rn_refuse(work->error,
                     "the rule %s takes its cost from the attribute %s, which is %s; it must be a "
                     "whole number from 0 to 10^15",
                     rn_quote(ration_text_of(item->rule->name)).text,
                     rn_quote(attribute->name).text,
                     is_hidden ? "something else" : rn_quote(text).text);
}

static bool find_cost(workspace *work, rn_selected *item)
{
    const ration_request *request = work->values.request;
    const rn_cost *cost = &item->tier->cost;
    if (!rn_operations[request->op].has_cost)
        return true;
    if (cost->attribute)
        return cost_from_attribute(work, cost->attribute, item);
    if (cost->fixed)
        item->cost = cost->amount;
    else
        item->cost = request->cost == 0 && !request->exact_cost ? 1 : request->cost;
    return true;
}

static void append(GString *keys, const void *bytes, size_t size)
{
    size_t start = keys->len;
    if (start + size < keys->allocated_len)
        keys->len += size;
    else
        g_string_set_size(keys, start + size);
    memcpy(keys->str + start, bytes, size);
}

RN_ALWAYS_INLINE ration_text key_part(workspace *work, const rn_attribute *attribute,
                                      rn_address *network)
{
    const rn_value *value = rn_values_get(&work->values, attribute);
    if (!value->is_address || value->address.bytes[0] != RN_IPV6)
        return value->text;
    *network = value->address;
    rn_address_mask(network, attribute->ipv6_prefix);
    return rn_address_bytes(network);
}

/* Each part but the last follows its size, so that no two keys run together. Returns the size. */
RN_ALWAYS_INLINE size_t append_key(workspace *work, const rn_rule *rule)
{
    size_t start = work->keys->len;
    for (size_t i = 0; i < rule->key_count; i++) {
        rn_address network;
        ration_text part = key_part(work, rule->key[i], &network);
        if (i + 1 < rule->key_count) {
            uint32_t size = GUINT32_TO_LE((uint32_t)part.size);
            append(work->keys, &size, sizeof size);
        }
        append(work->keys, part.data, part.size);
    }
    return work->keys->len - start;
}

static bool have_same_key(const rn_rule *a, const rn_rule *b)
{
    size_t same = 0;
    while (same < a->key_count && same < b->key_count && a->key[same] == b->key[same])
        same++;
    return same == a->key_count && same == b->key_count;
}

RN_ALWAYS_INLINE rn_selected *add_item(workspace *work, const rn_rule *rule, const rn_tier *tier)
{
    rn_selection *selection = &work->selection;
    if (selection->count == work->capacity) {
        work->capacity = work->capacity * 2 + 4;
        selection->items = g_renew(rn_selected, selection->items, work->capacity);
    }
    rn_selected *item = &selection->items[selection->count++];
    bool repeats_key = selection->count > 1 && have_same_key(item[-1].rule, rule);
    *item = (rn_selected){.rule = rule,
                          .tier = tier,
                          .key.size = repeats_key ? item[-1].key.size : append_key(work, rule),
                          .repeats_key = repeats_key};
    return item;
}

static bool may_hold(const rn_condition *condition, rn_values *values, reading how, bool if_unknown)
{
    for (size_t i = 0; i < condition->clause_count; i++) {
        const rn_clause *clause = &condition->clauses[i];
        if (rn_is_from_table(clause->attribute)
                ? !if_unknown
                : !clause_holds(clause, rn_values_get(values, clause->attribute), how))
            return false;
    }
    return true;
}

/* Selects the rule if any rows could make it apply. */
RN_NEVER_INLINE void consider_without_tables(workspace *work, const rn_rule *rule)
{
    if ((rule->match && !may_hold(rule->match, &work->values, EITHER, true)) ||
        (rule->except && may_hold(rule->except, &work->values, BOTH, false)))
        return;
    const rn_tier *tier = rn_own_terms(rule);
    while (tier->unlimited && tier > rule->tiers)
        tier--;
    add_item(work, rule, tier)->cost = 1;
}

static bool consider(workspace *work, const rn_rule *rule)
{
    rn_selection *selection = &work->selection;
    const rn_operation *operation = &rn_operations[work->values.request->op];
    if (operation->takes_ticket || (operation->skips_holds && rn_holds_slots(rule->algorithm)))
        return true;
    if (G_UNLIKELY(selection->lacks_tables) && rn_rule_needs_tables(rule)) {
        consider_without_tables(work, rule);
        return true;
    }
    const rn_tier *tier = find_tier(work, rule);
    if (!tier || (tier->unlimited && !selection->keeps_unlimited && rule->is_plain))
        return true;
    rn_selected *item = add_item(work, rule, tier);
    return tier->unlimited || find_cost(work, item);
}

static bool find_candidates(workspace *work, const ration_policy *policy)
{
    const ration_request *request = work->values.request;
    if (request->rule_count == 0)
        rn_index_find(policy->index, &work->values, set_at(&work->candidates));
    for (size_t i = 0;
         G_UNLIKELY(work->selection.lacks_tables) && !request->rule_count && i < policy->rule_count;
         i++)
        rn_rule_set_add(set_at(&work->candidates), i);
    for (size_t i = 0; i < request->rule_count; i++) {
        const rn_rule *rule = rn_policy_find_rule(policy, request->rules[i]);
        if (!rule)
            return rn_refuse(work->error, "unknown rule %s; name only rules of the policy",
                             rn_quote(request->rules[i]).text);
        rn_rule_set_add(set_at(&work->candidates), rule->index);
    }
    return true;
}

/* One rule of thousands is seldom in the cache, so this overlaps the misses that would follow one
 * from another. GCC drops a call that only prefetches, unless it is inlined first. */
RN_ALWAYS_INLINE void prefetch(const rn_rule *rule, const rn_rule_hints *hints)
{
    __builtin_prefetch(&rule->tiers);
    __builtin_prefetch(&rule->message);
    for (size_t i = 0; i < G_N_ELEMENTS(hints->addresses); i++)
        __builtin_prefetch(hints->addresses[i]);
    for (size_t offset = 0; rule->match && offset < USUAL_PARTS_SIZE; offset += RN_CACHE_LINE)
        __builtin_prefetch((const char *)rule->match + offset);
}

static bool select_rules(workspace *work, const ration_policy *policy,
                         const ration_request *request)
{
    if (!rn_request_check(request, work->error))
        return false;
    work->values.takes_derived = work->selection.takes_derived;
    rn_values_begin(&work->values, policy, request);
    if (!find_candidates(work, policy))
        return false;
    for (size_t index; rn_rule_set_take(set_at(&work->candidates), &index);) {
        if (work->selection.hints)
            prefetch(&policy->rules[index], &work->selection.hints[index]);
        if (!consider(work, &policy->rules[index]))
            return false;
    }
    return true;
}

bool rn_select(const ration_policy *policy, const ration_request *request, rn_selection *selection)
{
    workspace *work = (workspace *)selection;
    selection->count = 0;
    selection->error = NULL;
    work->keys->len = 0;
    bool is_selected = select_rules(work, policy, request);
    selection->size = work->keys->len + policy->attributes->len * sizeof(rn_cached_value);
    if (!is_selected) {
        *set_at(&work->candidates) = (rn_rule_set){0};
        selection->count = 0;
        selection->error = work->error;
        return false;
    }
    /* Only now have the keys stopped moving. */
    const char *key = work->keys->str;
    for (size_t i = 0; i < selection->count; i++) {
        rn_selected *item = &selection->items[i];
        if (!item->repeats_key)
            key += item->key.size;
        item->key.data = key - item->key.size;
    }
    return true;
}

bool rn_select_cost(rn_selection *selection, rn_selected *item)
{
    workspace *work = (workspace *)selection;
    selection->error = find_cost(work, item) ? NULL : work->error;
    return !selection->error;
}

ration_text rn_select_value(rn_selection *selection, const rn_attribute *attribute,
                            rn_address *room)
{
    return key_part((workspace *)selection, attribute, room);
}

/* A fixed cost stays unless the call cost nothing, and `cost` stands in for a missing attribute. */
bool rn_select_true_cost(rn_selection *selection, rn_selected *item)
{
    workspace *work = (workspace *)selection;
    const ration_request *request = work->values.request;
    const rn_cost *cost = &item->tier->cost;
    bool has_cost = request->cost || request->exact_cost;
    if (cost->attribute && rn_values_are_given(&work->values, cost->attribute))
        return rn_select_cost(selection, item);
    item->cost = cost->fixed && (request->cost || !has_cost) ? cost->amount : request->cost;
    if (has_cost || cost->fixed)
        return true;
    selection->error = work->error;
    return rn_refuse(work->error, "settle needs the true cost for the rule %s; send it as %s",
                     rn_quote(ration_text_of(item->rule->name)).text,
                     cost->attribute ? rn_quote(cost->attribute->name).text : "cost");
}

bool rn_select_weight(rn_selection *selection, const rn_rule *rule, const rn_tier *tier,
                      uint64_t *weight)
{
    workspace *work = (workspace *)selection;
    selection->error =
        rn_weight_read(rule, tier, &work->values, weight, work->error) ? NULL : work->error;
    return !selection->error;
}

bool rn_select_terms(rn_selection *selection, const rn_rule *rule, rn_key_terms *terms)
{
    workspace *work = (workspace *)selection;
    selection->error =
        rn_key_terms_read(rule, &work->values, terms, work->error) ? NULL : work->error;
    return !selection->error;
}

bool rn_select_key(const ration_policy *policy, const rn_rule *rule, const ration_request *request,
                   rn_selection *selection)
{
    workspace *work = (workspace *)selection;
    selection->count = 0;
    selection->error = work->error;
    work->keys->len = 0;
    if (!rn_request_check(request, work->error))
        return false;
    work->values.takes_derived = true;
    rn_values_begin(&work->values, policy, request);
    for (size_t i = 0; i < rule->key_count; i++) {
        if (!rn_values_name_key_part(&work->values, rule->key[i]))
            return rn_refuse(work->error, "the rule %s counts by %s; give its value",
                             rn_quote(ration_text_of(rule->name)).text,
                             rn_quote(rule->key[i]->name).text);
    }
    rn_selected *item = add_item(work, rule, rn_own_terms(rule));
    item->key.data = work->keys->str;
    selection->error = NULL;
    return true;
}
