#include "engine/overrides/order.h"

#include "engine/overrides/label.h"
#include "engine/overrides/reach.h"
#include "engine/overrides/rule_key.h"
#include "policy/key_terms.h"
#include "policy/key_text.h"

#define LONGEST_LABEL 255 /* of a caller's, in bytes */
#define MOST_RULES_LISTED 20

/* NULL for an id that fits nothing. */
static const char *name_of(const rn_named_key *key)
{
    return key->rule ? key->rule->name : key->direct.name;
}

void rn_named_key_clear(rn_named_key *named)
{
    g_clear_pointer(&named->label, g_free);
    g_clear_pointer(&named->futility, g_free);
    if (named->bytes)
        g_string_free(g_steal_pointer(&named->bytes), TRUE);
}

bool rn_order_key_is_sound(const ration_override_key *key)
{
    static const ration_override_key zero;
    return key && (!key->attribute_count || key->attributes) &&
           memcmp(key->reserved, zero.reserved, sizeof zero.reserved) == 0;
}

static char *read_direct_values(const ration_policy *policy, const ration_override_key *key,
                                rn_named_key *named)
{
    ration_attribute parts[RATION_MAX_KEY_PARTS] = {0};
    size_t count = key->attribute_count;
    if (count > RATION_MAX_KEY_PARTS)
        return g_strdup_printf("a key has at most %d values", RATION_MAX_KEY_PARTS);
    for (size_t i = 0; i < count; i++) {
        parts[i] = key->attributes[i];
        if ((parts[i].name.size && !parts[i].name.data) ||
            (parts[i].value.size && !parts[i].value.data))
            return g_strdup("an attribute's text is NULL but has a size; point it at the text");
    }
    char *mistake = rn_direct_name_check(&named->direct, parts, count, &named->period_us);
    if (mistake)
        return mistake;
    for (size_t i = 0; !named->futility && i < count; i++)
        named->futility = rn_reach_of_blank(parts[i].name, parts[i].value);
    GString *label = g_string_new(NULL);
    rn_parts_append_text(label, policy, parts, count);
    named->label = g_string_free(label, FALSE);
    named->id = rn_direct_key_id(named->direct.scope, parts, count);
    return NULL;
}

/* A rule comes before a direct limit of the same name. */
static char *read_values(const ration_policy *policy, const ration_override_key *key,
                         rn_named_key *named)
{
    g_autofree char *of_rule =
        named->rule ? rn_rule_key_read(policy, key->attributes, key->attribute_count, named) : NULL;
    if (named->rule && (!of_rule || !named->direct.name))
        return g_steal_pointer(&of_rule);
    named->rule = NULL;
    rn_named_key_clear(named);
    g_autofree char *of_direct = read_direct_values(policy, key, named);
    return of_direct && of_rule ? g_strconcat(of_rule, "; and ", of_direct, NULL)
                                : g_steal_pointer(&of_direct);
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

static bool is_direct_id(const ration_override_key *key)
{
    rn_override_id id;
    return key->id && rn_override_id_read(ration_text_of(key->id), &id) &&
           id.scope == rn_direct_scope(key->rule);
}

static char *read_id(const ration_policy *policy, rn_direct_names *names,
                     const ration_override_key *key, rn_named_key *named)
{
    if (key->attributes)
        return g_strdup("name the key by its attributes or by its id, not both");
    if (!rn_override_id_read(ration_text_of(key->id), &named->id))
        return g_strdup_printf("that is no key id; an id is the %zu hex digits that denials, "
                               "explain and the list of overrides give",
                               2 * sizeof named->id);
    named->direct = rn_direct_names_find(names, named->id.scope);
    if (key->rule && is_direct_id(key))
        named->rule = NULL;
    else if (key->rule && !(named->rule && rn_scope_is_of(named->rule, named->id.scope)))
        return g_strdup_printf("the key id is not of the rule \"%s\" as that is now", key->rule);
    for (size_t i = 0; !named->rule && i < policy->rule_count; i++) {
        if (rn_scope_is_of(&policy->rules[i], named->id.scope))
            named->rule = &policy->rules[i];
    }
    if (key->label && name_of(named)) {
        g_autofree char *label = printable(key->label);
        named->label = g_strdup(rn_safe_label(policy, name_of(named), named->id.scope, label));
    }
    return NULL;
}

static void append_listed(GString *out, const char *name, size_t index)
{
    if (index <= MOST_RULES_LISTED)
        g_string_append_printf(out, "%s%s", index ? ", " : "",
                               index < MOST_RULES_LISTED ? name : "...");
}

static char *unknown_rule(const ration_policy *policy, rn_direct_names *names, const char *name)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, "unknown rule %s; the policy has %s", rn_quote(ration_text_of(name)).text,
                    policy->rule_count ? "" : "none");
    for (size_t i = 0; i < policy->rule_count; i++)
        append_listed(out, policy->rules[i].name, i);
    g_autoptr(GPtrArray) directs = rn_direct_names_list(names);
    g_string_append(out, directs->len ? "; the direct limits of this node are "
                                      : "; this node has no direct limits");
    for (guint i = 0; i < directs->len; i++)
        append_listed(out, directs->pdata[i], i);
    return g_utf8_make_valid(out->str, -1);
}

char *rn_order_read_key(const ration_policy *policy, rn_direct_names *names,
                        const ration_override_key *key, rn_named_key *named)
{
    if (key->rule) {
        named->rule = rn_policy_find_rule(policy, ration_text_of(key->rule));
        named->direct = rn_direct_names_find(names, rn_direct_scope(key->rule));
        if (!name_of(named) && !is_direct_id(key))
            return unknown_rule(policy, names, key->rule);
    }
    if (key->id)
        return read_id(policy, names, key, named);
    if (!key->rule)
        return g_strdup("give a rule and the attributes of its key, or a key id");
    if (key->label)
        return g_strdup("the key's text is only a label for a key id; name it by its attributes");
    return read_values(policy, key, named);
}

/* It serves counters of any algorithm, so it may be a window's month or a bucket's fraction. */
static char *read_direct_rate(ration_text text, int64_t period_us, rn_rate *rate)
{
    g_autofree char *as_window = rn_parse_limit(text, RATION_FIXED_WINDOW, rate);
    char *mistake = as_window ? rn_parse_limit(text, RATION_TOKEN_BUCKET, rate) : NULL;
    rn_override_effect effect = {.count = rate->count, .period = rate->period_us};
    if (mistake || rate->unlimited || !period_us || rn_override_convert(&effect, period_us))
        return mistake;
    g_autofree char *period = rn_duration_text(period_us);
    return g_strdup_printf("%s comes to no whole count in the limit's own period; write it as N/%s",
                           rn_quote(text).text, period);
}

/* `text` gets the limit in its usual spelling, to g_free. */
static char *read_limit(const rn_named_key *key, int64_t period_us,
                        const ration_override_terms *terms, rn_override_effect *effect, char **text)
{
    if (terms->kind != RATION_OVERRIDE_LIMIT)
        return terms->limit || terms->burst
                   ? g_strdup("give one of a limit, an exemption and a ban, not two")
                   : NULL;
    if (!terms->limit)
        return g_strdup("give a limit, an exemption or a ban");
    const rn_rule *rule = key->rule;
    rn_rate rate;
    char *mistake = rule ? rn_parse_limit_of(rule, ration_text_of(terms->limit), &rate)
                         : read_direct_rate(ration_text_of(terms->limit), period_us, &rate);
    if (mistake)
        return mistake;
    if (terms->burst && !(rule ? rn_is_bucket(rule->algorithm) : key->direct.has_bucket))
        return g_strdup_printf("a burst does not go with %s; leave it out",
                               rule ? ration_algorithm_name(rule->algorithm) : "a window");
    if (terms->burst > RATION_MAX_COUNT || (terms->burst && rate.count == 0))
        return g_strdup("a burst may be at most 10^15, and needs a limit above 0");
    effect->kind = rate.unlimited ? RATION_OVERRIDE_EXEMPT : RATION_OVERRIDE_LIMIT;
    effect->count = rate.count;
    effect->burst = terms->burst;
    bool has_own_period = !rule || (rn_is_bucket(rule->algorithm) && !rate.unlimited);
    effect->period = has_own_period ? rate.period_us : rn_period_identity(rule);
    if (!rate.unlimited)
        *text = rn_rate_text(&rate, rule ? rule->algorithm : RATION_TOKEN_BUCKET);
    return NULL;
}

char *rn_order_read_terms(const rn_named_key *key, const ration_override_terms *terms,
                          int64_t now_us, rn_override **override)
{
    if (!name_of(key))
        return g_strdup("the key id fits no rule; its rule is gone or counts by another key, or "
                        "this node does not serve its direct limit");
    if (key->futility)
        return g_strdup(key->futility);
    const char *note = terms->note ? terms->note : "";
    rn_override made = {.id = key->id, .effect = {terms->kind, .created_us = now_us}};
    g_autofree char *limit = NULL;
    int64_t period_us = key->period_us;
    char *mistake =
        key->rule || period_us ? NULL : rn_direct_name_check(&key->direct, NULL, 0, &period_us);
    if (mistake || (mistake = read_limit(key, period_us, terms, &made.effect, &limit)))
        return mistake;
    if (terms->expires_us && (terms->duration_us || terms->expires_us <= now_us))
        return g_strdup(terms->duration_us ? "give how long it lasts or when it expires, not both"
                                           : "the time at which it was to expire has passed");
    int64_t duration_us = terms->expires_us ? terms->expires_us - now_us : terms->duration_us;
    if (duration_us <= 0 || duration_us > RN_LONGEST_WAIT_US)
        return g_strdup("an override needs a time of up to 100 years after which it expires, like "
                        "1h or 30d");
    if (strlen(note) > RATION_MAX_NOTE_SIZE || !g_utf8_validate(note, -1, NULL))
        return g_strdup_printf("a note must be UTF-8 of at most %d bytes", RATION_MAX_NOTE_SIZE);
    made.effect.expires_us = now_us + duration_us;
    *override = rn_override_new(
        &made, (const char *[]){name_of(key), key->label, limit ? limit : "", note});
    return NULL;
}
