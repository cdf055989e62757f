#include "engine/overrides/order.h"

#include "engine/overrides/label.h"
#include "policy/key_text.h"
#include "policy/selection.h"

#define LONGEST_LABEL 255 /* of a caller's, in bytes */
#define MOST_RULES_LISTED 20

static bool is_source_of_key(const rn_rule *rule, ration_text name)
{
    for (size_t i = 0; i < rule->key_count; i++) {
        for (const rn_attribute *source = rule->key[i]; source; source = source->by) {
            if (rn_text_equal(source->name, name))
                return true;
        }
    }
    return false;
}

static char *read_attributes(const ration_policy *policy, const ration_override_key *key,
                             rn_named_key *named)
{
    const rn_rule *rule = named->rule;
    /* To pass over an attribute would be to change the terms of more clients than were named. */
    for (size_t i = 0; i < key->attribute_count; i++) {
        if (is_source_of_key(rule, key->attributes[i].name))
            continue;
        g_autofree char *names = g_strjoinv(" and ", rule->key_names);
        return g_strdup_printf("the rule \"%s\" does not count by %s; it %s%s", rule->name,
                               rn_quote(key->attributes[i].name).text,
                               *names ? "counts by " : "has one counter for everybody", names);
    }
    ration_request request = {.attributes = key->attributes,
                              .attribute_count = key->attribute_count};
    rn_selection *selection = rn_selection_new();
    char *mistake =
        rn_select_key(policy, rule, &request, selection) ? NULL : g_strdup(selection->error);
    if (!mistake) {
        GString *label = g_string_new(NULL);
        rn_key_append_text(label, rule, selection->items[0].key);
        named->label = g_string_free(label, FALSE);
        named->id =
            (rn_override_id){rn_override_scope(rule), rn_digest_of(selection->items[0].key)};
    }
    rn_selection_free(selection);
    return mistake;
}

/* Its quotes and backslashes are escaped already, if it is a label that Ration gave. */
static char *printable(const char *label)
{
    GString *out = g_string_new(NULL);
    for (ration_text rest = {label, strnlen(label, LONGEST_LABEL)}; rest.size;) {
        size_t size = MIN(strcspn(rest.data, "\"\\"), rest.size);
        rn_append_escaped(out, (ration_text){rest.data, size});
        if (size < rest.size)
            g_string_append_c(out, rest.data[size++]);
        rest = rn_text_after(rest, size);
    }
    return g_string_free(out, FALSE);
}

static char *read_id(const ration_policy *policy, const ration_override_key *key,
                     rn_named_key *named)
{
    if (key->attributes)
        return g_strdup("name the key by its attributes or by its id, not both");
    if (!rn_override_id_read(ration_text_of(key->id), &named->id))
        return g_strdup_printf("that is no key id; an id is the %zu hex digits that denials, "
                               "explain and the list of overrides give",
                               2 * sizeof named->id);
    if (named->rule && rn_override_scope(named->rule) != named->id.scope)
        return g_strdup_printf("the key id is not of the rule \"%s\" as that is now", key->rule);
    for (size_t i = 0; !named->rule && i < policy->rule_count; i++) {
        if (rn_override_scope(&policy->rules[i]) == named->id.scope)
            named->rule = &policy->rules[i];
    }
    if (key->label && named->rule) {
        g_autofree char *label = printable(key->label);
        named->label = g_strdup(rn_safe_label(policy, named->rule->name, named->id.scope, label));
    }
    return NULL;
}

static char *unknown_rule(const ration_policy *policy, const char *name)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < MIN(policy->rule_count, MOST_RULES_LISTED); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", policy->rules[i].name);
    return g_strdup_printf("unknown rule %s; the policy has %s%s",
                           rn_quote(ration_text_of(name)).text, names->len ? names->str : "none",
                           policy->rule_count > MOST_RULES_LISTED ? ", ..." : "");
}

char *rn_order_read_key(const ration_policy *policy, const ration_override_key *key,
                        rn_named_key *named)
{
    if (key->rule && !(named->rule = rn_policy_find_rule(policy, ration_text_of(key->rule))))
        return unknown_rule(policy, key->rule);
    if (key->id)
        return read_id(policy, key, named);
    if (!key->rule)
        return g_strdup("give a rule and the attributes of its key, or a key id");
    if (key->label)
        return g_strdup("the key's text is only a label for a key id; name it by its attributes");
    return read_attributes(policy, key, named);
}

static char *read_limit(const rn_rule *rule, const ration_override_terms *terms,
                        rn_override_effect *effect)
{
    if (terms->kind != RATION_OVERRIDE_LIMIT)
        return terms->limit || terms->burst
                   ? g_strdup("give one of a limit, an exemption and a ban, not two")
                   : NULL;
    if (!terms->limit)
        return g_strdup("give a limit, an exemption or a ban");
    rn_rate rate;
    char *mistake = rn_parse_limit(ration_text_of(terms->limit), rule->algorithm, &rate);
    if (mistake)
        return mistake;
    if (rate.count > 0 &&
        (rate.period_us != rule->period_us || rate.calendar_unit != rule->calendar_unit)) {
        g_autofree char *period = rn_period_text(rule);
        return g_strdup_printf("%s has another period than the rule, whose counter it shares; "
                               "write it as N/%s",
                               rn_quote(ration_text_of(terms->limit)).text, period);
    }
    if (terms->burst && !rn_is_bucket(rule->algorithm))
        return g_strdup_printf("a burst does not go with %s; leave it out",
                               ration_algorithm_name(rule->algorithm));
    if (terms->burst > RATION_MAX_COUNT || (terms->burst && rate.count == 0))
        return g_strdup("a burst may be at most 10^15, and needs a limit above 0");
    effect->kind = rate.unlimited ? RATION_OVERRIDE_EXEMPT : RATION_OVERRIDE_LIMIT;
    effect->count = rate.count;
    effect->burst = terms->burst;
    effect->period = rn_period_identity(rule);
    return NULL;
}

char *rn_order_read_terms(const rn_named_key *key, const ration_override_terms *terms,
                          int64_t now_us, rn_override **override)
{
    const rn_rule *rule = key->rule;
    const char *note = terms->note ? terms->note : "";
    rn_override made = {.id = key->id, .effect = {terms->kind, .created_us = now_us}};
    if (!rule)
        return g_strdup("the key id fits no rule; its rule is gone, or counts by another key");
    char *mistake = read_limit(rule, terms, &made.effect);
    if (mistake)
        return mistake;
    if (terms->duration_us <= 0 || terms->duration_us > RN_LONGEST_WAIT_US)
        return g_strdup("an override needs a time of up to 100 years after which it expires, like "
                        "1h or 30d");
    if (strlen(note) > RATION_MAX_NOTE_SIZE || !g_utf8_validate(note, -1, NULL))
        return g_strdup_printf("a note must be UTF-8 of at most %d bytes", RATION_MAX_NOTE_SIZE);
    made.effect.expires_us = now_us + terms->duration_us;
    rn_tier tier = {.limit = {.count = made.effect.count, .period = rule->period_us}};
    g_autofree char *limit =
        made.effect.kind == RATION_OVERRIDE_LIMIT ? rn_limit_text(rule, &tier) : g_strdup("");
    *override = rn_override_new(&made, (const char *[]){rule->name, key->label, limit, note});
    return NULL;
}
