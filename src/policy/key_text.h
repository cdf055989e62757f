/* A rule's key, as selection.h makes it, taken apart again for people. */
#ifndef RATION_POLICY_KEY_TEXT_H
#define RATION_POLICY_KEY_TEXT_H

#include "policy/policy.h"

/* Takes the value of the rule's key attribute number `index` off the start of `key`. */
static inline ration_text rn_key_take_part(const rn_rule *rule, size_t index, ration_text *key)
{
    uint32_t size = (uint32_t)key->size;
    if (index + 1 < rule->key_count) {
        memcpy(&size, key->data, sizeof size);
        size = GUINT32_FROM_LE(size);
        *key = rn_text_after(*key, sizeof size);
    }
    ration_text part = {key->data, size};
    *key = rn_text_after(*key, size);
    return part;
}

/* These append valid UTF-8 on one line. A secret is masked, and what passes RN_LONGEST_SHOWN bytes
 * ends in "...". They allocate only to grow `out`. */
#define RN_LONGEST_SHOWN 200

/* A value in the form of value.h. */
void rn_value_append_text(GString *out, const rn_attribute *attribute, ration_text value);

/* These two append "user=ann ip=203.0.113.7", or nothing for no key. They return whether the words
 * can be read back: nothing is masked, cut or escaped, and no name or value has a space. */
bool rn_key_append_text(GString *out, const rn_rule *rule, ration_text key);

/* For a direct limit's key, where a value is secret if the policy's attribute of its name is. */
bool rn_parts_append_text(GString *out, const ration_policy *policy, const ration_attribute *parts,
                          size_t count);

#endif
