#include "engine/overrides/rule_key.h"

#include "engine/overrides/reach.h"
#include "policy/key_text.h"
#include "policy/selection.h"

typedef struct reading {
    const ration_policy *policy;
    const rn_rule *rule;
    ration_attribute *attributes; /* a copy, in which a network gives way to its first address */
    size_t count;

    bool has_network; /* `ip` is written with a prefix */
    bool is_carried;  /* it starts among addresses that count as others */
    rn_network network;
    unsigned prefix;
    rn_address_room first;
} reading;

static bool comes_from(const rn_attribute *attribute, ration_text name)
{
    while (attribute && !rn_text_equal(attribute->name, name))
        attribute = attribute->by;
    return attribute != NULL;
}

/* To pass over an attribute would be to change the terms of more clients than were named. */
static char *check_names(const reading *self)
{
    const rn_rule *rule = self->rule;
    for (size_t i = 0; i < self->count; i++) {
        size_t part = 0;
        while (part < rule->key_count && !comes_from(rule->key[part], self->attributes[i].name))
            part++;
        if (part < rule->key_count)
            continue;
        ration_attribute given = self->attributes[i];
        if (self->policy->is_from_limit && rn_text_is(given.name, "ip") && given.value.size)
            return g_strdup_printf(
                "the rule \"%s\" counts an address as its key; in place of ip, give the key %s",
                rule->name, rn_quote(rn_address_key(given.value, &(rn_address_room){0})).text);
        g_autofree char *names = g_strjoinv(" and ", rule->key_names);
        return g_strdup_printf("the rule \"%s\" does not count by %s; it %s%s", rule->name,
                               rn_quote(self->attributes[i].name).text,
                               *names ? "counts by " : "has one counter for everybody", names);
    }
    return NULL;
}

static ration_text *given_for(const reading *self, const rn_attribute *attribute)
{
    for (size_t i = 0; i < self->count; i++) {
        if (rn_text_equal(self->attributes[i].name, attribute->name))
            return &self->attributes[i].value;
    }
    return NULL;
}

static unsigned prefix_of(const rn_network *network)
{
    unsigned prefix = 0;
    for (size_t i = 1; i < rn_address_bytes(&network->first).size; i++)
        prefix +=
            8 - (unsigned)__builtin_popcount(network->first.bytes[i] ^ network->last.bytes[i]);
    return prefix;
}

/* The addresses that share so many bits with one whose other bits are clear. */
static rn_network network_at(const rn_address *first, unsigned prefix)
{
    rn_network network = {*first, *first};
    for (size_t bit = prefix; bit < (rn_address_bytes(first).size - 1) * 8; bit++)
        network.last.bytes[1 + bit / 8] |= (uint8_t)(0x80 >> bit % 8);
    return network;
}

/* Returns why the network could hold for nobody, or NULL. */
static char *read_network(reading *self)
{
    size_t place = rn_address_place(self->rule);
    const rn_attribute *ip = place < self->rule->key_count ? self->rule->key[place] : NULL;
    ration_text *given = ip ? given_for(self, ip) : NULL;
    if (given && given->size && memchr(given->data, ',', given->size))
        return g_strdup("the ip is a list; set an override for each address, or for a network");
    if (!given || !given->size || !memchr(given->data, '/', given->size))
        return NULL;
    if (!(self->has_network = rn_network_parse(*given, &self->network)))
        return g_strdup_printf("%s " RN_NO_NETWORK, ip->secret ? "the ip" : rn_quote(*given).text);
    rn_address first = self->network.first;
    unsigned written = prefix_of(&self->network);
    self->is_carried = rn_address_unwrap(&first) && written < 128;
    self->prefix = MIN(written, rn_key_prefix(self->rule, &first));
    rn_address_mask(&first, self->prefix);
    self->network = network_at(&first, self->prefix);
    *given = rn_address_write(&first, &self->first);
    return written == self->prefix || written == 128
               ? NULL
               : g_strdup_printf("the rule \"%s\" counts each /%u of IPv6 as one key, and cannot "
                                 "tell its parts apart; name the whole /%u",
                                 self->rule->name, self->prefix, self->prefix);
}

static size_t count_any_values(const reading *self)
{
    size_t count = 0;
    for (size_t i = 0; self->has_network && i < self->rule->key_count; i++) {
        const ration_text *given = given_for(self, self->rule->key[i]);
        count += given && rn_text_is(*given, RN_ANY_VALUE);
    }
    return count;
}

/* `key` is NULL for any other values. */
static char *network_label(const reading *self, const ration_text *key)
{
    GString *out = g_string_new(NULL);
    g_autofree char *network = g_strdup_printf("%s/%u", self->first.text, self->prefix);
    ration_text rest = key ? *key : (ration_text){0};
    for (size_t i = 0; i < self->rule->key_count; i++) {
        const rn_attribute *attribute = self->rule->key[i];
        ration_text part = key ? rn_key_take_part(self->rule, i, &rest) : rest;
        rn_value_append_text(g_string_append(out, i ? " " : ""), &(rn_attribute){0},
                             attribute->name);
        g_string_append_c(out, '=');
        if (attribute->kind == RN_ATTRIBUTE_IP)
            rn_value_append_text(out, &(rn_attribute){.secret = attribute->secret},
                                 ration_text_of(network));
        else if (key)
            rn_value_append_text(out, attribute, part);
        else
            g_string_append(out, RN_ANY_VALUE);
    }
    return g_string_free(out, FALSE);
}

static void name_network(const reading *self, const ration_text *key, rn_named_key *named)
{
    rn_digest others = key ? rn_other_values(self->rule, *key) : (rn_digest){{0}};
    named->id =
        rn_network_id(rn_override_scope(self->rule), &others, self->network.first, self->prefix);
    named->label = network_label(self, key);
    if (!named->futility)
        named->futility = rn_reach_of_rule(self->rule, key, &self->network);
}

static void name_key(const rn_rule *rule, ration_text key, rn_named_key *named)
{
    GString *label = g_string_new(NULL);
    rn_key_append_text(label, rule, key);
    named->label = g_string_free(label, FALSE);
    named->id = (rn_override_id){rn_override_scope(rule), rn_digest_of(key)};
    named->bytes = g_string_new_len(key.data, (gssize)key.size);
    rn_address address;
    rn_network addresses;
    bool has_address = rn_key_address(rule, key, &address);
    if (has_address)
        addresses = network_at(&address, rn_key_prefix(rule, &address));
    if (!named->futility)
        named->futility = rn_reach_of_rule(rule, &key, has_address ? &addresses : NULL);
}

/* The addresses of a network need not agree in what is found by them. */
static char *check_beside_network(const reading *self)
{
    const rn_rule *rule = self->rule;
    ration_text ip = rule->key[rn_address_place(rule)]->name;
    for (size_t i = 0; i < rule->key_count; i++) {
        if (comes_from(rule->key[i]->by, ip))
            return g_strdup_printf("%s is found by the address, so beside a network write "
                                   "every value but ip as " RN_ANY_VALUE,
                                   rn_quote(rule->key[i]->name).text);
    }
    return NULL;
}

static char *read_values(const reading *self, rn_selection *selection, rn_named_key *named)
{
    const rn_rule *rule = self->rule;
    ration_request request = {.attributes = self->attributes, .attribute_count = self->count};
    if (!rn_select_key(self->policy, rule, &request, selection))
        return g_strconcat(selection->error,
                           self->has_network ? ", or " RN_ANY_VALUE " for every one" : "", NULL);
    ration_text key = selection->items[0].key;
    if (!named->futility)
        named->futility = rn_reach_of_key(rule, key);
    if (!self->has_network || self->prefix == rn_key_prefix(rule, &self->network.first)) {
        name_key(rule, key, named);
        return NULL;
    }
    char *mistake = check_beside_network(self);
    if (!mistake)
        name_network(self, &key, named);
    return mistake;
}

char *rn_rule_key_read(const ration_policy *policy, const ration_attribute *attributes,
                       size_t count, rn_named_key *named)
{
    char error[RN_ERROR_SIZE];
    if (!rn_request_check(&(ration_request){.attributes = attributes, .attribute_count = count},
                          error))
        return g_strdup(error);
    g_autofree ration_attribute *copy = g_memdup2(attributes, count * sizeof *attributes);
    reading self = {policy, named->rule, copy, .count = count};
    char *mistake = check_names(&self);
    if (mistake)
        return mistake;
    named->futility = read_network(&self);
    if (self.is_carried)
        return g_strdup("a NAT64 or 6to4 address counts as the IPv4 address inside; name the "
                        "network of those");
    size_t any_count = count_any_values(&self);
    if (any_count && (any_count + 1 != self.rule->key_count || any_count + 1 != count))
        return g_strdup("beside a network, write all other values as " RN_ANY_VALUE " or none");
    if (any_count) {
        name_network(&self, NULL, named);
        return NULL;
    }
    rn_selection *selection = rn_selection_new();
    mistake = read_values(&self, selection, named);
    rn_selection_free(selection);
    return mistake;
}

void rn_rule_key_recover(const ration_policy *policy, rn_named_key *named)
{
    const rn_rule *rule = named->rule;
    ration_attribute attributes[RATION_MAX_ATTRIBUTES] = {0};
    if (rule->key_count > G_N_ELEMENTS(attributes))
        return;
    const char *at = named->label;
    for (size_t i = 0; i < rule->key_count; i++) {
        g_autofree char *next =
            i + 1 < rule->key_count ? g_strconcat(" ", rule->key_names[i + 1], "=", NULL) : NULL;
        const char *value = strchr(at, '=');
        if (!value || !(at = next ? strstr(value, next) : value + strlen(value)))
            return;
        attributes[i] =
            (ration_attribute){rule->key[i]->name, {value + 1, (size_t)(at - value - 1)}};
    }
    rn_named_key again = {.rule = rule};
    g_autofree char *mistake = rn_rule_key_read(policy, attributes, rule->key_count, &again);
    if (!mistake && memcmp(&again.id, &named->id, sizeof again.id) == 0)
        named->bytes = g_steal_pointer(&again.bytes);
    rn_named_key_clear(&again);
}
