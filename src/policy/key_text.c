#include "policy/key_text.h"

#include "policy/address.h"

#include <stdio.h>

/* An IPv6 address stands for its network, which is what a key holds. */
static ration_text spell_address(const rn_attribute *attribute, ration_text value,
                                 rn_address_room *room)
{
    rn_address address = {{0}};
    memcpy(address.bytes, value.data, MIN(value.size, sizeof address.bytes));
    bool is_v6 = address.bytes[0] == RN_IPV6;
    if ((!is_v6 && address.bytes[0] != RN_IPV4) || value.size != rn_address_bytes(&address).size)
        return value;
    if (is_v6)
        rn_address_mask(&address, attribute->ipv6_prefix);
    size_t size = rn_address_write(&address, room).size;
    if (is_v6 && attribute->ipv6_prefix < 128)
        snprintf(room->text + size, sizeof "/128", "/%hhu", (unsigned char)attribute->ipv6_prefix);
    return ration_text_of(room->text);
}

void rn_value_append_text(GString *out, const rn_attribute *attribute, ration_text value)
{
    rn_address_room address;
    if (attribute->kind == RN_ATTRIBUTE_IP && value.size)
        value = spell_address(attribute, value, &address);
    rn_mask mask = {.start = {value.data, MIN(value.size, RN_LONGEST_SHOWN)}};
    if (attribute->secret && value.size)
        mask = rn_mask_of(value);
    rn_append_escaped(out, mask.start);
    if (mask.start.size < value.size)
        g_string_append(g_string_append(out, "..."), mask.digest);
}

static bool append_pair(GString *out, const rn_attribute *attribute, ration_text value)
{
    size_t start = out->len;
    rn_value_append_text(out, &(rn_attribute){0}, attribute->name);
    bool has_whole_name =
        attribute->name.size <= RN_LONGEST_SHOWN && !strchr(out->str + start, '=');
    rn_value_append_text(g_string_append_c(out, '='), attribute, value);
    return has_whole_name && !attribute->secret && value.size <= RN_LONGEST_SHOWN &&
           !strpbrk(out->str + start, " \\");
}

bool rn_key_append_text(GString *out, const rn_rule *rule, ration_text key)
{
    bool is_whole = true;
    for (size_t i = 0; i < rule->key_count; i++)
        is_whole &= append_pair(g_string_append(out, i ? " " : ""), rule->key[i],
                                rn_key_take_part(rule, i, &key));
    return is_whole;
}

static bool is_secret(const ration_policy *policy, ration_text name)
{
    for (guint i = 0; i < policy->attributes->len; i++) {
        const rn_attribute *attribute = policy->attributes->pdata[i];
        if (attribute->secret && rn_text_equal(attribute->name, name))
            return true;
    }
    return false;
}

bool rn_parts_append_text(GString *out, const ration_policy *policy, const ration_attribute *parts,
                          size_t count)
{
    bool is_whole = true;
    for (size_t i = 0; i < count; i++) {
        rn_attribute attribute = {.name = parts[i].name,
                                  .secret = is_secret(policy, parts[i].name)};
        is_whole &= append_pair(g_string_append(out, i ? " " : ""), &attribute, parts[i].value);
        for (size_t j = 0; j < i; j++)
            is_whole &= !rn_text_equal(parts[j].name, parts[i].name);
    }
    return is_whole;
}
