/* What a rule read of a request. The values are those that the decision has worked out already. */
#include "engine/decision.h"
#include "engine/explain/reasons.h"
#include "policy/key_text.h"

/* Of thousands of tiers only these and the chosen one are read, so that the work is bounded. */
#define MOST_TIERS_READ 64

typedef struct grounds {
    const rn_rule *rule;
    const rn_attribute *attributes[RATION_MAX_ATTRIBUTES];
    size_t count;
} grounds;

static bool is_among(const rn_attribute *attribute, const rn_attribute *const *list, size_t count)
{
    while (count > 0 && list[count - 1] != attribute)
        count--;
    return count > 0;
}

/* A key holds only the start of an IPv6 address, so `ip` is wanted even if it is in the key. */
static void add(grounds *self, const rn_attribute *attribute)
{
    if (attribute && self->count < G_N_ELEMENTS(self->attributes) &&
        !is_among(attribute, self->attributes, self->count) &&
        (attribute->kind == RN_ATTRIBUTE_IP ||
         !is_among(attribute, self->rule->key, self->rule->key_count)))
        self->attributes[self->count++] = attribute;
}

static void add_condition(grounds *self, const rn_condition *condition)
{
    for (size_t i = 0; condition && i < condition->clause_count; i++)
        add(self, condition->clauses[i].attribute);
}

static void gather(grounds *self, const rn_tier *chosen)
{
    const rn_rule *rule = self->rule;
    add_condition(self, rule->match);
    add_condition(self, chosen->match);
    const rn_attribute *sources[] = {
        chosen->cost.attribute, rule->limit_from, rule->burst_from,         rule->anchor_from,
        rule->fair_by,          rule->of,         chosen->weight.attribute,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        add(self, sources[i]);
    add_condition(self, rule->except);
    for (size_t i = 0; i < MOST_TIERS_READ && rule->tiers + i < chosen; i++)
        add_condition(self, rule->tiers[i].match);
}

/* Whoever asks again gives its source, from which the policy finds it anew. */
static bool follows_from_another(const grounds *self, const rn_attribute *attribute)
{
    for (const rn_attribute *source = attribute->by; source; source = source->by) {
        if (is_among(source, self->rule->key, self->rule->key_count) ||
            is_among(source, self->attributes, self->count))
            return true;
    }
    return false;
}

/* A rule has several items if a proxy's headers give several keys. */
static const rn_selected *selected_for(const rn_selection *selection, const rn_item *item)
{
    const rn_selected *each = selection->items;
    while (each->rule != item->rule || each->key.data != item->claim.key.data)
        each++;
    return each;
}

void ration_decision_visit_grounds(ration_decision *answer, size_t index, ration_ground_fn *visit,
                                   void *context)
{
    rn_decision *decision = rn_decision_of(answer);
    if (!answer || !visit || index >= answer->rule_count || !decision->items[index].rule ||
        rn_takes_ticket(decision->op))
        return;
    const rn_item *item = &decision->items[index];
    const rn_selected *selected = selected_for(decision->selection, item);
    grounds self = {.rule = item->rule};
    gather(&self, item->tier);
    for (size_t i = 0; i < self.count; i++) {
        const rn_attribute *attribute = self.attributes[i];
        if (follows_from_another(&self, attribute))
            continue;
        const rn_value *value = rn_select_whole_value(decision->selection, selected, attribute);
        ration_text text = value->is_address && value->is_carried
                               ? rn_address_bytes(&value->carrier)
                               : value->text;
        rn_attribute shown = *attribute;
        shown.secret |= attribute->cookie != NULL; /* it may well be a session */
        rn_reasons_append_value(g_string_truncate(decision->label, 0), &shown, text);
        visit(context, attribute->name.data, decision->label->str,
              !text.size || (!shown.secret && text.size <= RN_LONGEST_SHOWN));
    }
}

static size_t add_input(const rn_attribute *attribute, const char **names, size_t count)
{
    while (attribute->by)
        attribute = attribute->by;
    size_t place = 0;
    while (place < count && names[place] != attribute->name.data)
        place++;
    if (place == count && count < RATION_MAX_ATTRIBUTES)
        names[count++] = attribute->name.data;
    return count;
}

size_t ration_decision_inputs(ration_decision *answer, size_t index,
                              const char *names[RATION_MAX_ATTRIBUTES])
{
    rn_decision *decision = rn_decision_of(answer);
    if (!answer || !names || index >= answer->rule_count || !decision->items[index].rule)
        return 0;
    const rn_item *item = &decision->items[index];
    grounds self = {.rule = item->rule};
    gather(&self, item->tier);
    size_t count = 0;
    for (size_t i = 0; i < self.rule->key_count; i++)
        count = add_input(self.rule->key[i], names, count);
    for (size_t i = 0; i < self.count; i++)
        count = add_input(self.attributes[i], names, count);
    if (self.rule->key_count && self.rule->key[0]->is_else_ip)
        names[count++] = "ip";
    return count;
}
