/* A label is read back into the pairs that rn_key_append_text writes. An id's scope is a hash of
 * the names in its key, so it proves that the pairs are the key's own: none missing, none added,
 * and no value taken for a name. Where the key may hold a secret, a label is shown only with that
 * proof. And in any label, the value of a secret attribute must be no more than a mask. A direct
 * limit's scope has no names, so its label need only be made of pairs. */
#include "engine/overrides/label.h"

#include "engine/overrides/direct_names.h"
#include "engine/overrides/network.h"

static bool scope_fits(uint64_t scope, uint64_t of_keys)
{
    return scope == of_keys || scope == rn_network_scope(of_keys);
}

bool rn_scope_is_of(const rn_rule *rule, uint64_t scope)
{
    return scope_fits(scope, rn_override_scope(rule));
}

const rn_rule *rn_override_rule(const ration_policy *policy, const char *name, uint64_t scope)
{
    const rn_rule *rule = rn_policy_find_rule(policy, ration_text_of(name));
    return rule && rn_scope_is_of(rule, scope) ? rule : NULL;
}

static const rn_attribute *find_attribute(const ration_policy *policy, ration_text name)
{
    for (guint i = 0; i < policy->attributes->len; i++) {
        const rn_attribute *attribute = policy->attributes->pdata[i];
        if (rn_text_equal(attribute->name, name))
            return attribute;
    }
    return NULL;
}

static bool has_secret(const rn_attribute *const *attributes, size_t count)
{
    while (count > 0 && !attributes[count - 1]->secret)
        count--;
    return count > 0;
}

/* The size of the name, if a pair starts here, and else 0. The names of a rule that is gone need
 * not be in the policy. */
static size_t name_size_at(const char *word, const ration_policy *policy, const rn_rule *rule)
{
    size_t size = strcspn(word, "= ");
    return word[size] == '=' && (!rule || find_attribute(policy, (ration_text){word, size})) ? size
                                                                                             : 0;
}

static bool is_masked(ration_text value)
{
    const char *at = value.data, *end = at + value.size;
    for (int i = 0; i < RN_MOST_MASK_DIGITS && end > at && g_ascii_isxdigit(end[-1]); i++)
        end--;
    for (int shown = 0; shown < RN_SECRET_PREFIX_BYTES && end - at > 3; shown++) {
        if (*at != '\\')
            at = g_utf8_next_char(at);
        else
            at += MIN(at[1] == 'x' ? 4 : at[1] == 'u' ? 6 : at[1] == 'U' ? 10 : 2, end - at);
    }
    return value.size == 0 || rn_text_is((ration_text){at, (size_t)(end - at)}, "...");
}

static bool tells_nothing(ration_text value)
{
    return is_masked(value) || rn_text_is(value, RN_ANY_VALUE);
}

const char *rn_safe_label(const ration_policy *policy, const char *rule_name, uint64_t scope,
                          const char *label)
{
    static const char hidden[] = "(holds a secret)";
    const GPtrArray *all = policy->attributes;
    if (!has_secret((const rn_attribute **)all->pdata, all->len) || strcmp(label, RN_NO_LABEL) == 0)
        return label;
    const rn_rule *rule = rn_override_rule(policy, rule_name, scope);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const char *pair = label, *end; *pair; pair = end + (*end == ' ')) {
        for (end = pair; *end && !(*end == ' ' && name_size_at(end + 1, policy, rule));)
            end++;
        size_t size = name_size_at(pair, policy, rule);
        const rn_attribute *attribute = find_attribute(policy, (ration_text){pair, size});
        if (attribute && attribute->secret &&
            !tells_nothing(rn_text_after((ration_text){pair, (size_t)(end - pair)}, size + 1)))
            return hidden;
        g_ptr_array_add(names,
                        size ? g_strndup(pair, size) : g_strdup("=")); /* no key has that name */
    }
    if (scope == rn_direct_scope(rule_name))
        return names->len && strcmp(names->pdata[0], "=") == 0 ? hidden : label;
    g_ptr_array_add(names, NULL);
    bool needs_proof = !rule || has_secret(rule->key, rule->key_count);
    return !needs_proof || scope_fits(scope, rn_scope_of(rule_name, (char **)names->pdata))
               ? label
               : hidden;
}
