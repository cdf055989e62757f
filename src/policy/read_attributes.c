#include "policy/countries.h"
#include "policy/reader.h"

#define DEFAULT_IPV6_PREFIX 64

enum {
    HEADER,
    QUERY,
    COOKIE,
    LOOKUP,
    TABLE,
    GEOIP,
    BY,
    COLUMN,
    DEFAULT,
    FOLD,
    FORMAT,
    SECRET,
    IPV6_PREFIX,
    FIELD_COUNT
};

#define IS_SOURCE 1U

static const rn_field fields[FIELD_COUNT] = {
    [HEADER] = {.name = "header", .flags = IS_SOURCE},
    [QUERY] = {.name = "query", .flags = IS_SOURCE},
    [COOKIE] = {.name = "cookie", .flags = IS_SOURCE},
    [LOOKUP] = {.name = "lookup", .flags = IS_SOURCE},
    [TABLE] = {.name = "table", .flags = IS_SOURCE},
    [GEOIP] = {.name = "geoip", .flags = IS_SOURCE},
    [BY] = {.name = "by"},
    [COLUMN] = {.name = "column"},
    [DEFAULT] = {.name = "default"},
    [FOLD] = {.name = "fold"},
    [FORMAT] = {.name = "format"},
    [SECRET] = {.name = "secret"},
    [IPV6_PREFIX] = {.name = "ipv6_prefix"},
};

static rn_attribute_kind kind_of(ration_text name)
{
    static const char *const names[] = {
        [RN_ATTRIBUTE_IP] = "ip",
        [RN_ATTRIBUTE_PATH] = "path",
        [RN_ATTRIBUTE_METHOD] = "method",
        [RN_ATTRIBUTE_HOST] = "host",
    };
    for (size_t kind = RN_ATTRIBUTE_IP; kind < G_N_ELEMENTS(names); kind++) {
        if (rn_text_is(name, names[kind]))
            return (rn_attribute_kind)kind;
    }
    return RN_ATTRIBUTE_TEXT;
}

static bool check_name(rn_reader *reader, const rn_node *node)
{
    bool is_one_word = true;
    for (size_t i = 0; i < node->text.size; i++)
        is_one_word &= !g_ascii_iscntrl(node->text.data[i]) && !strchr(" ,", node->text.data[i]);
    if (!is_one_word)
        rn_mistake(reader->mistakes, node->place,
                   "this attribute name holds a space, a comma or a control character; write "
                   "one word, and a list of names like [user, ip]");
    else if (rn_is_reserved_name(node->text))
        rn_mistake(reader->mistakes, node->place,
                   "%s is a field of every request and cannot be an attribute; choose another name",
                   rn_quote(node->text).text);
    else
        return true;
    return false;
}

rn_attribute *rn_read_attribute_name(rn_reader *reader, const rn_node *node)
{
    rn_attribute *attribute = NULL;
    if (node->kind == RN_NODE_SCALAR)
        attribute = g_hash_table_lookup(reader->attributes_by_name, &node->text);
    if (attribute)
        return attribute;
    const char *name = rn_read_string(reader, node, "an attribute name");
    if (!name || !check_name(reader, node))
        return NULL;
    attribute = rn_policy_allocate(reader->policy, 1, sizeof *attribute);
    attribute->name = ration_text_of(name);
    attribute->index = reader->policy->attributes->len;
    attribute->kind = kind_of(attribute->name);
    attribute->ipv6_prefix = DEFAULT_IPV6_PREFIX;
    attribute->trusted_proxies = reader->policy->trusted_proxies;
    attribute->default_value = ration_text_of("");
    g_ptr_array_add(reader->policy->attributes, attribute);
    g_hash_table_insert(reader->attributes_by_name, &attribute->name, attribute);
    return attribute;
}

/* Header and cookie names are HTTP tokens. */
static char *read_token(rn_reader *reader, const rn_pair *pair)
{
    char *token = rn_read_string(reader, &pair->value, pair->key.text.data);
    static const char allowed[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "!#$%&'*+-.^_`|~";
    if (token && token[strspn(token, allowed)] != '\0')
        rn_mistake(reader->mistakes, pair->value.place,
                   "%s is not the name of a %s; write the name alone, like X-API-Key",
                   rn_quote(pair->value.text).text, pair->key.text.data);
    return token;
}

static void read_source(rn_reader *reader, const rn_pair *const *found, rn_attribute *attribute)
{
    const rn_pair *first = NULL;
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        if (fields[field].flags != IS_SOURCE)
            continue;
        if (found[field] && first)
            rn_mistake(reader->mistakes, found[field]->key.place,
                       "an attribute has one source; keep either %s or %s", first->key.text.data,
                       fields[field].name);
        else if (found[field])
            first = found[field];
    }
    if (found[HEADER])
        attribute->header = read_token(reader, found[HEADER]);
    if (found[COOKIE])
        attribute->cookie = read_token(reader, found[COOKIE]);
    if (found[QUERY])
        attribute->query = rn_read_string(reader, &found[QUERY]->value, "query");
    const rn_pair *keyed = found[LOOKUP] ? found[LOOKUP] : found[TABLE];
    if (keyed && !found[BY])
        rn_mistake(reader->mistakes, keyed->key.place,
                   "a %s needs the attribute to look up; add it, like by: api_key",
                   keyed->key.text.data);
    if (found[BY] && !keyed)
        rn_mistake(reader->mistakes, found[BY]->key.place,
                   "by goes with a lookup or a table; add lookup: with a map or a file, or table: "
                   "with a name, or remove by");
    if (found[COLUMN] && !found[TABLE] && !(found[LOOKUP] && rn_names_csv(&found[LOOKUP]->value)))
        rn_mistake(reader->mistakes, found[COLUMN]->key.place,
                   "column goes with a table or a lookup in a .csv file; add table: with its name, "
                   "or remove column");
}

static void read_ipv6_prefix(rn_reader *reader, const rn_pair *pair, rn_attribute *attribute)
{
    guint64 prefix;
    if (attribute->kind != RN_ATTRIBUTE_IP)
        rn_mistake(reader->mistakes, pair->key.place,
                   "ipv6_prefix goes only with the attribute ip; move or remove it");
    else if (!rn_node_expect(&pair->value, RN_NODE_SCALAR, "ipv6_prefix", reader->mistakes))
        return;
    else if (g_ascii_string_to_unsigned(pair->value.text.data, 10, 1, 128, &prefix, NULL))
        attribute->ipv6_prefix = (unsigned)prefix;
    else
        rn_mistake(reader->mistakes, pair->value.place,
                   "ipv6_prefix is %s; it must be a number of bits from 1 to 128",
                   rn_quote(pair->value.text).text);
}

static void read_default(rn_reader *reader, const rn_node *node, rn_attribute *attribute)
{
    if (rn_node_expect(node, RN_NODE_SCALAR, "default", reader->mistakes) &&
        rn_check_size(reader, node, "default"))
        attribute->default_value =
            (ration_text){rn_policy_keep(reader->policy, node->text), node->text.size};
}

static void read_geoip(rn_reader *reader, const rn_pair *pair, rn_attribute *attribute)
{
    if (attribute->kind != RN_ATTRIBUTE_TEXT) {
        rn_mistake(reader->mistakes, pair->key.place,
                   "geoip gives a country, which %s cannot be; name the attribute country",
                   rn_quote(attribute->name).text);
        return;
    }
    rn_countries *countries = rn_read_string(reader, &pair->value, "geoip")
                                  ? rn_countries_load(&pair->value, reader->mistakes)
                                  : NULL;
    if (!countries)
        return;
    attribute->countries = rn_policy_own(reader->policy, countries, rn_countries_free);
    attribute->by = rn_read_attribute_name(reader, &(rn_node){.text = ration_text_of("ip")});
    attribute->fold = true;
}

static void read_format(rn_reader *reader, const rn_pair *pair, rn_attribute *attribute)
{
    static const char *const names[] = {"email", "phone", NULL};
    static const rn_attribute_kind kinds[] = {RN_ATTRIBUTE_EMAIL, RN_ATTRIBUTE_PHONE};
    size_t index;
    if (rn_is_request_part(attribute)) {
        rn_mistake(reader->mistakes, pair->key.place, "%s has a format of its own; remove this one",
                   attribute->name.data);
    } else if (rn_node_choice(&pair->value, "format", names, &index, reader->mistakes)) {
        attribute->kind = kinds[index];
        attribute->fold = true;
    }
}

static void read_options(rn_reader *reader, const rn_node *map, rn_attribute *attribute)
{
    const rn_pair *found[FIELD_COUNT];
    rn_node_fields(map, "an attribute", fields, FIELD_COUNT, found, reader->mistakes);
    read_source(reader, found, attribute);
    if (found[GEOIP])
        read_geoip(reader, found[GEOIP], attribute);
    if (found[FOLD])
        rn_node_bool(&found[FOLD]->value, "fold", &attribute->fold, reader->mistakes);
    if (attribute->kind == RN_ATTRIBUTE_TEXT && attribute->header &&
        g_ascii_strcasecmp(attribute->header, "Authorization") == 0) {
        attribute->kind = RN_ATTRIBUTE_CREDENTIALS;
        attribute->secret = true;
    }
    if (found[FORMAT])
        read_format(reader, found[FORMAT], attribute);
    if (found[SECRET])
        rn_node_bool(&found[SECRET]->value, "secret", &attribute->secret, reader->mistakes);
    if (found[IPV6_PREFIX])
        read_ipv6_prefix(reader, found[IPV6_PREFIX], attribute);
    if (found[DEFAULT])
        read_default(reader, &found[DEFAULT]->value, attribute);
}

static void read_lookup(rn_reader *reader, const rn_node *options, rn_attribute *attribute)
{
    const rn_node *lookup = rn_node_get(options, fields[LOOKUP].name);
    const rn_node *by = rn_node_get(options, fields[BY].name);
    const rn_node *table = rn_node_get(options, fields[TABLE].name);
    if (!(lookup || table) || !by)
        return;
    attribute->by = rn_read_attribute_name(reader, by);
    const rn_node *column = rn_node_get(options, fields[COLUMN].name);
    if (attribute->by && lookup)
        rn_read_lookup(reader, lookup, column, attribute);
    else if (attribute->by)
        rn_read_table(reader, table, column, attribute);
}

static void check_chain(rn_reader *reader, const rn_node *options, const rn_attribute *attribute)
{
    const rn_attribute *source = attribute->by;
    for (size_t length = 1; source && source->by; source = source->by) {
        if (source == attribute || ++length > RN_MAX_LOOKUP_CHAIN) {
            const rn_node *by = rn_node_get(options, fields[BY].name);
            rn_mistake(reader->mistakes, (by ? by : options)->place,
                       "the lookups behind %s %s; end them at an attribute that the request brings",
                       rn_quote(attribute->name).text,
                       source == attribute ? "lead back to it"
                                           : "go on past " G_STRINGIFY(RN_MAX_LOOKUP_CHAIN));
            return;
        }
    }
}

void rn_read_attributes(rn_reader *reader, const rn_node *map)
{
    if (!rn_node_expect(map, RN_NODE_MAP, "attributes", reader->mistakes))
        return;
    /* A lookup's keys are treated like its `by`, which may be declared further down. */
    rn_attribute **declared = g_new(rn_attribute *, map->count);
    for (size_t i = 0; i < map->count; i++) {
        /* Without options, it may be a lookup's entry that has slipped out. */
        const rn_pair *pair = &rn_map_pairs(map)[i];
        declared[i] = rn_node_expect(&pair->value, RN_NODE_MAP, "an attribute", reader->mistakes)
                          ? rn_read_attribute_name(reader, &pair->key)
                          : NULL;
        if (declared[i])
            read_options(reader, &pair->value, declared[i]);
    }
    for (size_t i = 0; i < map->count; i++) {
        if (declared[i])
            read_lookup(reader, &rn_map_pairs(map)[i].value, declared[i]);
    }
    for (size_t i = 0; i < map->count; i++) {
        if (declared[i])
            check_chain(reader, &rn_map_pairs(map)[i].value, declared[i]);
    }
    g_free(declared);
}
