#include "policy/selection.h"

#include "core/base/arithmetic.h"
#include "core/base/spinlock.h"
#include "policy/matching.h"
#include "policy/tables.h"

/* What a small rule's conditions, key and tiers take, which policy.c lays out one after another. */
#define USUAL_PARTS_SIZE 512

typedef struct workspace {
    rn_selection selection;
    size_t capacity; /* of the selection's items */
    rn_values values;
    GString *keys;                   /* one after another */
    rn_rule_set *candidates, *tiers; /* NULL until needed, as they are most of a decision's size */
    unsigned doubts;
    GString *joined; /* likewise NULL until needed */
    char error[RN_ERROR_SIZE];
} workspace;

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
    if (work->joined)
        g_string_free(work->joined, TRUE);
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
    bool has_point = i < text.size && text.data[i] == '.', has_fraction = false;
    for (i += has_point; has_point && i < text.size && g_ascii_isdigit(text.data[i]); i++)
        has_fraction |= text.data[i] != '0';
    if (i == text.size && text.data[0] != '.' && !has_fraction && item->cost <= RATION_MAX_COUNT)
        return true;
    bool is_hidden = attribute->secret || attribute->by;
    return rn_refuse(work->error,
                     "the rule %s takes its cost from the attribute %s, which is %s; it must be a "
                     "whole number from 0 to 10^15%s",
                     rn_quote(ration_text_of(item->rule->name)).text,
                     rn_quote(attribute->name).text,
                     is_hidden ? "something else" : rn_quote(text).text,
                     has_fraction ? "; " RN_SMALLER_UNIT : "");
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
    if (G_UNLIKELY(attribute->kind == RN_ATTRIBUTE_METHOD))
        return rn_method_for_key(value->text);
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
    bool repeats_key =
        selection->count > 1 && !work->values.way && have_same_key(item[-1].rule, rule);
    *item = (rn_selected){.rule = rule,
                          .tier = tier,
                          .key.size = repeats_key ? item[-1].key.size : append_key(work, rule),
                          .repeats_key = repeats_key,
                          .way = (uint8_t)work->values.way};
    return item;
}

/* Selects the rule if any rows could make it apply. */
RN_NEVER_INLINE void consider_without_tables(workspace *work, const rn_rule *rule)
{
    if (!rn_may_apply(rule, &work->values))
        return;
    const rn_tier *tier = rn_own_terms(rule);
    while (tier->unlimited && tier > rule->tiers)
        tier--;
    add_item(work, rule, tier)->cost = 1;
}

RN_ALWAYS_INLINE bool consider(workspace *work, const rn_rule *rule)
{
    rn_selection *selection = &work->selection;
    const rn_operation *operation = &rn_operations[work->values.request->op];
    if (operation->takes_ticket || (operation->skips_holds && rn_holds_slots(rule->algorithm)))
        return true;
    if (G_UNLIKELY(selection->lacks_tables) && rn_rule_needs_tables(rule)) {
        consider_without_tables(work, rule);
        return true;
    }
    const rn_tier *tier = rn_find_tier(rule, &work->values, &work->tiers);
    if (!tier || (tier->unlimited && !selection->keeps_unlimited && rule->is_plain))
        return true;
    rn_selected *item = add_item(work, rule, tier);
    return tier->unlimited || find_cost(work, item);
}

static bool find_candidates(workspace *work, const ration_policy *policy)
{
    const ration_request *request = work->values.request;
    if (request->rule_count == 0)
        rn_index_find(policy->index, &work->values, rn_rule_set_at(&work->candidates));
    for (size_t i = 0;
         G_UNLIKELY(work->selection.lacks_tables) && !request->rule_count && i < policy->rule_count;
         i++)
        rn_rule_set_add(rn_rule_set_at(&work->candidates), i);
    for (size_t i = 0; i < request->rule_count; i++) {
        const rn_rule *rule = rn_policy_find_rule(policy, request->rules[i]);
        if (!rule)
            return rn_refuse(work->error, "unknown rule %s; name only rules of the policy",
                             rn_quote(request->rules[i]).text);
        rn_rule_set_add(rn_rule_set_at(&work->candidates), rule->index);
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

static bool select_in_one_way(workspace *work, const ration_policy *policy)
{
    if (!work->values.request->rule_count && rn_index_is_flat(policy->index)) {
        const rn_rule *rule = policy->rules, *end = rule + policy->rule_count;
        while (rule < end && consider(work, rule))
            rule++;
        return rule == end;
    }
    if (!find_candidates(work, policy))
        return false;
    for (size_t index; rn_rule_set_take(rn_rule_set_at(&work->candidates), &index);) {
        if (work->selection.hints)
            prefetch(&policy->rules[index], &work->selection.hints[index]);
        if (!consider(work, &policy->rules[index]))
            return false;
    }
    return true;
}

static bool select_rules(workspace *work, const ration_policy *policy,
                         const ration_request *request)
{
    if (!rn_request_check(request, work->error))
        return false;
    work->values.takes_derived = work->selection.takes_derived;
    rn_values_begin(&work->values, policy, request);
    work->doubts = rn_doubts_of(request);
    if (G_UNLIKELY(work->doubts) && request->op != RATION_CHECK)
        work->doubts = 0;
    unsigned way = 0;
    do {
        rn_values_turn(&work->values, way);
        if (!select_in_one_way(work, policy))
            return false;
    } while ((way = (way - work->doubts) & work->doubts));
    return true;
}

static int by_rule_and_key(const void *left, const void *right)
{
    const rn_selected *a = left, *b = right;
    if (a->rule != b->rule)
        return a->rule < b->rule ? -1 : 1;
    if (a->key.size != b->key.size)
        return a->key.size < b->key.size ? -1 : 1;
    return memcmp(a->key.data, b->key.data, a->key.size);
}

/* Its tier, with the limit and burst that its way's attributes give. Terms that cannot be read are
 * the strictest, so that the request is refused for them. */
static rn_tier terms_of(workspace *work, const rn_selected *item)
{
    rn_tier terms = *item->tier;
    rn_key_terms own;
    if (!rn_has_key_terms(item->rule) || (terms.match && !terms.unlimited && !terms.limit.count))
        return terms;
    rn_values_turn(&work->values, item->way);
    if (!rn_key_terms_read(item->rule, &work->values, &own, work->error))
        return (rn_tier){.limit.period = terms.limit.period};
    if (own.has_limit) {
        terms.unlimited = own.rate.unlimited;
        terms.limit.count = terms.limit.burst = own.rate.count;
        terms.limit.period = own.rate.period_us ? own.rate.period_us : item->rule->period_us;
    }
    terms.limit.burst = own.burst ? own.burst : terms.limit.burst;
    return terms;
}

/* Each key that any way gives is charged once: the highest cost, on the strictest terms. */
RN_NEVER_INLINE void join_ways(workspace *work)
{
    rn_selection *selection = &work->selection;
    if (!selection->count)
        return;
    qsort(selection->items, selection->count, sizeof(rn_selected), by_rule_and_key);
    rn_selected *last = selection->items;
    for (rn_selected *item = last; item < selection->items + selection->count; item++) {
        item->repeats_key = false;
        if (by_rule_and_key(last, item) != 0) {
            *++last = *item;
            continue;
        }
        rn_tier earlier = terms_of(work, last), later = terms_of(work, item);
        uint64_t cost = MAX(last->cost, item->cost);
        if (rn_is_stricter(&later, &earlier))
            *last = *item;
        last->cost = cost;
    }
    selection->count = (size_t)(last + 1 - selection->items);
}

bool rn_select(const ration_policy *policy, const ration_request *request, rn_selection *selection)
{
    workspace *work = (workspace *)selection;
    selection->count = 0;
    selection->error = NULL;
    work->keys->len = 0;
    bool is_selected = select_rules(work, policy, request);
    selection->size = work->keys->len + policy->attributes->len * sizeof(rn_cached_value) +
                      work->values.reading_size;
    if (!is_selected) {
        *rn_rule_set_at(&work->candidates) = (rn_rule_set){0};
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
    if (G_UNLIKELY(work->doubts))
        join_ways(work);
    return true;
}

bool rn_select_cost(rn_selection *selection, rn_selected *item)
{
    workspace *work = (workspace *)selection;
    rn_values_turn(&work->values, item->way);
    selection->error = find_cost(work, item) ? NULL : work->error;
    return !selection->error;
}

ration_text rn_select_value(rn_selection *selection, const rn_attribute *attribute,
                            rn_address *room)
{
    workspace *work = (workspace *)selection;
    if (G_LIKELY(!work->doubts))
        return key_part(work, attribute, room);
    /* If the ways differ it is both values, so that a lie that stays the same hides nothing. */
    work->joined = work->joined ? g_string_truncate(work->joined, 0) : g_string_new(NULL);
    for (int is_last = 0; is_last < 2; is_last++) {
        rn_values_turn(&work->values, is_last ? work->doubts : 0);
        ration_text value = key_part(work, attribute, room);
        if (!rn_text_equal(value, (ration_text){work->joined->str, work->joined->len}))
            append(work->joined, value.data, value.size);
    }
    return (ration_text){work->joined->str, work->joined->len};
}

const rn_value *rn_select_whole_value(rn_selection *selection, const rn_selected *item,
                                      const rn_attribute *attribute)
{
    workspace *work = (workspace *)selection;
    rn_values_turn(&work->values, item->way);
    return rn_values_get(&work->values, attribute);
}

ration_text rn_select_tenant(rn_selection *selection, const rn_attribute *attribute,
                             rn_address *room)
{
    workspace *work = (workspace *)selection;
    ration_text name = rn_select_value(selection, attribute, room);
    if (G_LIKELY(!work->doubts))
        return name;
    bool is_one = rn_text_equal(name, key_part(work, attribute, room));
    rn_values_turn(&work->values, 0);
    return is_one && rn_text_equal(name, key_part(work, attribute, room)) ? name
                                                                          : ration_text_of("");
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

bool rn_select_terms(rn_selection *selection, const rn_selected *item, rn_key_terms *terms)
{
    workspace *work = (workspace *)selection;
    rn_values_turn(&work->values, item->way);
    selection->error =
        rn_key_terms_read(item->rule, &work->values, terms, work->error) ? NULL : work->error;
    return !selection->error;
}

void rn_select_rivals(rn_selection *selection, const rn_rule *rule, const rn_tier *rivals[2])
{
    workspace *work = (workspace *)selection;
    rn_find_rivals(rule, &work->values, &work->tiers, rivals);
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
    work->doubts = 0;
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
