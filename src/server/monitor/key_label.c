#include "server/monitor/key_label.h"

#include "policy/key_text.h"

/* The Redis protocol's counters, and how many bytes come before the client's key. */
static const struct {
    const char *counter;
    size_t scope_size;
} scoped_keys[] = {{"CL.THROTTLE", sizeof(uint8_t)}, {"RATION.TAKE", sizeof(uint64_t)}};

static bool is_secret(const ration_policy *policy, ration_text name)
{
    for (guint i = 0; i < policy->attributes->len; i++) {
        const rn_attribute *attribute = policy->attributes->pdata[i];
        if (attribute->secret && rn_text_equal(attribute->name, name))
            return true;
    }
    return false;
}

static void append_pair(GString *out, const ration_policy *policy, ration_text name,
                        ration_text value)
{
    rn_value_append_text(out, &(rn_attribute){0}, name);
    g_string_append_c(out, '=');
    rn_value_append_text(out, &(rn_attribute){.secret = is_secret(policy, name)}, value);
}

static bool take_sized(ration_text *key, ration_text *taken)
{
    uint16_t size;
    if (key->size < sizeof size)
        return false;
    memcpy(&size, key->data, sizeof size);
    *taken = (ration_text){key->data + sizeof size, GUINT16_FROM_LE(size)};
    if (taken->size > key->size - sizeof size)
        return false;
    *key = rn_text_after(*key, sizeof size + taken->size);
    return true;
}

/* Envoy's key is the domain and then each entry's name and value, each after its size. */
static void append_descriptor(GString *out, const ration_policy *policy, ration_text key)
{
    ration_text name, value;
    if (take_sized(&key, &value))
        append_pair(out, policy, ration_text_of("domain"), value);
    while (take_sized(&key, &name) && take_sized(&key, &value))
        append_pair(g_string_append_c(out, ' '), policy, name, value);
}

void key_label_append(GString *out, const ration_policy *policy, const rn_part *part)
{
    if (part->tier) {
        rn_key_append_text(out, part->rule, part->key);
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(scoped_keys); i++) {
        if (strcmp(part->rule->name, scoped_keys[i].counter) == 0) {
            size_t scope_size = MIN(scoped_keys[i].scope_size, part->key.size);
            append_pair(out, policy, ration_text_of("key"), rn_text_after(part->key, scope_size));
            return;
        }
    }
    append_descriptor(out, policy, part->key);
}

uint64_t key_label_secrecy(const ration_policy *policy)
{
    uint64_t sum = 0;
    for (guint i = 0; i < policy->attributes->len; i++) {
        const rn_attribute *attribute = policy->attributes->pdata[i];
        uint64_t hash = 0;
        if (attribute->secret)
            memcpy(&hash, rn_digest_of(attribute->name).bytes, sizeof hash);
        sum += hash;
    }
    return sum;
}
