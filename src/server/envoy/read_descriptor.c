#include "server/envoy/read_descriptor.h"

#define LONGEST_LABEL 128

enum {
    KEY,
    VALUE,
    DESCRIPTORS,
    RATE_LIMIT,
    SHADOW_MODE,
    QUOTA_MODE,
    SHARE_THRESHOLD,
    DETAILED_METRIC,
    VALUE_TO_METRIC,
    METADATA,
    DESCRIPTOR_FIELD_COUNT
};

static const rn_field descriptor_fields[DESCRIPTOR_FIELD_COUNT] = {
    {.name = "key"},
    {.name = "value"},
    {.name = "descriptors"},
    {.name = "rate_limit"},
    {.name = "shadow_mode"},
    {.name = "quota_mode"},
    {.name = "share_threshold"},
    {.name = "detailed_metric"},
    {.name = "value_to_metric"},
    {.name = "metadata"},
};

enum {
    UNIT,
    REQUESTS_PER_UNIT,
    UNLIMITED,
    NAME,
    REPLACES,
    ALGORITHM,
    BURST,
    LIMIT_FIELD_COUNT
};

static const rn_field limit_fields[LIMIT_FIELD_COUNT] = {
    {.name = "unit"},     {.name = "requests_per_unit"}, {.name = "unlimited"}, {.name = "name"},
    {.name = "replaces"}, {.name = "algorithm"},         {.name = "burst"},
};

typedef struct reader {
    envoy_domain *domain;
    rn_mistakes *mistakes;
    GString *keys; /* the domain and the keys alone, with dots between */
} reader;

const rn_node *envoy_given(const rn_pair *field)
{
    return field && !rn_node_is_null(&field->value) ? &field->value : NULL;
}

char *envoy_label(const char *text)
{
    return g_strcanon(g_strndup(text, LONGEST_LABEL), G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS ".-",
                      '_');
}

static bool read_flag(const reader *self, const rn_pair *field)
{
    bool flag = false;
    if (envoy_given(field))
        rn_node_bool(&field->value, field->key.text.data, &flag, self->mistakes);
    return flag;
}

static ration_text read_text(const reader *self, const rn_pair *field)
{
    if (!envoy_given(field) ||
        !rn_node_expect(&field->value, RN_NODE_SCALAR, field->key.text.data, self->mistakes))
        return ration_text_of("");
    ration_text text = field->value.text;
    text.data = g_string_chunk_insert_len(self->domain->texts, text.data, (gssize)text.size);
    return text;
}

/* A YAML 1.1 integer, such as 0x10, or a float, as Helm prints a million: 1e+06. Else -1. */
static double number_in(const GString *digits)
{
    if (!g_ascii_isdigit(digits->str[0]))
        return -1;
    char *end;
    double number = (double)g_ascii_strtoull(digits->str, &end, 0);
    if (*end && strspn(digits->str, G_CSET_DIGITS ".eE+-") == digits->len)
        number = g_ascii_strtod(digits->str, &end);
    return end == digits->str + digits->len ? number : -1;
}

/* It may be written 1_000. */
static uint32_t read_number(const reader *self, const rn_pair *field, uint32_t least)
{
    if (!envoy_given(field) ||
        !rn_node_expect(&field->value, RN_NODE_SCALAR, field->key.text.data, self->mistakes))
        return 0;
    ration_text written = field->value.text;
    g_autoptr(GString) digits = g_string_new(NULL);
    for (size_t i = 0; i < written.size; i++) {
        if (written.data[i] != '_')
            g_string_append_c(digits, written.data[i]);
    }
    double number = number_in(digits);
    if (number >= least && number <= UINT32_MAX && number == (uint32_t)number)
        return (uint32_t)number;
    rn_mistake(self->mistakes, field->value.place,
               "%s is %s; it must be a whole number from %u to %u", field->key.text.data,
               rn_quote(written).text, least, UINT32_MAX);
    return least;
}

/* ---- A rate_limit ---- */

static void read_unit(const reader *self, const rn_node *map, const rn_pair *field,
                      envoy_limit *limit)
{
    static const char *const names[] = {"second", "minute", "hour", "day",
                                        "week",   "month",  "year", NULL};
    ration_text name = read_text(self, field);
    limit->unit = envoy_unit_named(name);
    if (limit->unlimited && limit->unit)
        rn_mistake(self->mistakes, field->key.place,
                   "an unlimited rate_limit takes no unit; remove one of the two");
    if (limit->unlimited || limit->unit)
        return;
    if (name.size)
        rn_mistake_unknown(self->mistakes, field->value.place, "unit", name, names);
    else
        rn_mistake(self->mistakes, map->place,
                   "the rate_limit has no unit; add one, as in \"unit: minute\", or write "
                   "\"unlimited: true\"");
}

static void read_algorithm(const reader *self, const rn_pair *const *fields, envoy_limit *limit)
{
    limit->algorithm = RATION_FIXED_WINDOW;
    bool known =
        !envoy_given(fields[ALGORITHM]) ||
        rn_node_algorithm(&fields[ALGORITHM]->value, rn_is_rate, &limit->algorithm, self->mistakes);
    limit->burst = limit->count;
    if (!known || !envoy_given(fields[BURST]))
        return;
    limit->burst = read_number(self, fields[BURST], 1);
    if (!rn_is_bucket(limit->algorithm))
        rn_mistake(self->mistakes, fields[BURST]->key.place,
                   "burst goes only with a bucket; add \"algorithm: token_bucket\", or remove it");
    else if (limit->unlimited || !limit->count)
        rn_mistake(self->mistakes, fields[BURST]->key.place,
                   "a limit that is 0 or unlimited takes no burst; remove it");
}

static void read_replaces(const reader *self, const rn_node *list, envoy_limit *limit)
{
    if (!list || !rn_node_expect(list, RN_NODE_LIST, "replaces", self->mistakes))
        return;
    for (const rn_node *item = rn_list_items(list); item < rn_list_items(list) + list->count;
         item++) {
        const rn_pair *field;
        if (!rn_node_fields(item, "an item of replaces", &limit_fields[NAME], 1, &field,
                            self->mistakes))
            continue;
        const char *name = read_text(self, field).data;
        if (!*name)
            rn_mistake(self->mistakes, item->place,
                       "an item of replaces has no name; give the name of another rate_limit");
        else if (g_strcmp0(name, limit->name) == 0)
            rn_mistake(self->mistakes, field->value.place,
                       "the rate_limit %s replaces itself; give the name of another",
                       rn_quote(ration_text_of(name)).text);
        g_ptr_array_add(limit->replaces, (char *)name);
    }
}

static envoy_limit *read_limit(const reader *self, const rn_node *map)
{
    const rn_pair *fields[LIMIT_FIELD_COUNT];
    if (!map ||
        !rn_node_fields(map, "rate_limit", limit_fields, LIMIT_FIELD_COUNT, fields, self->mistakes))
        return NULL;
    envoy_limit *limit = g_new0(envoy_limit, 1);
    g_ptr_array_add(self->domain->limits, limit);
    ration_text name = read_text(self, fields[NAME]);
    limit->name = name.size ? g_strdup(name.data) : NULL;
    limit->label = envoy_label(name.size ? name.data : self->keys->str);
    limit->replaces = g_ptr_array_new();
    limit->unlimited = read_flag(self, fields[UNLIMITED]);
    limit->count = read_number(self, fields[REQUESTS_PER_UNIT], 0);
    read_unit(self, map, fields[UNIT], limit);
    read_algorithm(self, fields, limit);
    read_replaces(self, envoy_given(fields[REPLACES]), limit);
    return limit;
}

void envoy_limit_free(void *data)
{
    envoy_limit *limit = data;
    g_free(limit->name);
    g_free(limit->label);
    g_ptr_array_unref(limit->replaces);
    g_free(limit);
}

/* ---- The tree ---- */

static void free_node(void *data)
{
    envoy_node *node = data;
    g_clear_pointer(&node->branches, g_hash_table_unref);
    g_clear_pointer(&node->key_patterns, g_ptr_array_unref);
    g_free(node);
}

static void free_branch(void *data)
{
    envoy_branch *branch = data;
    g_hash_table_unref(branch->by_value);
    g_ptr_array_unref(branch->patterns);
    g_free(branch);
}

static bool is_pattern(ration_text value)
{
    return memchr(value.data, '*', value.size);
}

static ration_text join(const reader *self, ration_text key, ration_text value)
{
    g_autoptr(GString) joined = g_string_new_len(key.data, (gssize)key.size);
    if (value.size)
        g_string_append_len(g_string_append_c(joined, '_'), value.data, (gssize)value.size);
    return (ration_text){
        g_string_chunk_insert_len(self->domain->texts, joined->str, (gssize)joined->len),
        joined->len};
}

/* False if the parent has such a child already. */
static bool adopt(envoy_node *parent, envoy_node *child)
{
    if (!parent->branches)
        parent->branches = rn_text_table_new(free_branch);
    envoy_branch *branch = g_hash_table_lookup(parent->branches, &child->key);
    if (!branch) {
        branch = g_new(envoy_branch, 1);
        *branch = (envoy_branch){child->key, rn_text_table_new(free_node), g_ptr_array_new()};
        g_hash_table_insert(parent->branches, &branch->key, branch);
    }
    if (g_hash_table_contains(branch->by_value, &child->value))
        return false;
    if (is_pattern(child->value))
        g_ptr_array_add(branch->patterns, child);
    if (child->joined.size && !parent->key_patterns)
        parent->key_patterns = g_ptr_array_new();
    if (child->joined.size)
        g_ptr_array_add(parent->key_patterns, child);
    g_hash_table_insert(branch->by_value, &child->value, child);
    return true;
}

static void append_shortened(GString *path, ration_text text)
{
    rn_append_escaped(path, (ration_text){text.data, MIN(text.size, LONGEST_LABEL)});
    g_string_append(path, text.size > LONGEST_LABEL ? "..." : "");
}

/* NOLINTNEXTLINE(misc-no-recursion): a document nests at most RN_MAX_NESTING deep */
static GString *path_to(const envoy_node *node)
{
    if (!node->parent)
        return g_string_new(NULL);
    GString *path = path_to(node->parent);
    g_string_append(path, path->len ? ", " : "");
    append_shortened(path, node->key);
    g_string_append(path, node->value.size ? "=" : "");
    append_shortened(path, node->value);
    return path;
}

char *envoy_node_path(const envoy_node *node)
{
    return g_string_free(path_to(node), FALSE);
}

static void read_terms(const reader *self, const rn_pair *const *fields, envoy_node *node)
{
    envoy_limit *limit = read_limit(self, envoy_given(fields[RATE_LIMIT]));
    bool shadow = read_flag(self, fields[SHADOW_MODE]);
    bool quota = read_flag(self, fields[QUOTA_MODE]);
    if (limit) {
        limit->descriptor = node;
        limit->shadow = shadow;
        limit->quota = quota;
    }
    node->limit = limit;
    node->share_threshold = read_flag(self, fields[SHARE_THRESHOLD]);
    if (node->share_threshold && !is_pattern(node->value) && !is_pattern(node->key))
        rn_mistake(self->mistakes, fields[SHARE_THRESHOLD]->key.place,
                   "share_threshold needs a value with a *, as in \"value: files/*\"");

    /* These have no effect on a decision. */
    read_flag(self, fields[DETAILED_METRIC]);
    read_flag(self, fields[VALUE_TO_METRIC]);
    if (envoy_given(fields[METADATA]))
        rn_node_expect(&fields[METADATA]->value, RN_NODE_MAP, "metadata", self->mistakes);
}

static void read_children(const reader *self, const rn_node *list, envoy_node *parent);

/* NOLINTNEXTLINE(misc-no-recursion): a document nests at most RN_MAX_NESTING deep */
static void read_descriptor(const reader *self, const rn_node *map, envoy_node *parent,
                            size_t place)
{
    const rn_pair *fields[DESCRIPTOR_FIELD_COUNT];
    if (!rn_node_fields(map, "a descriptor", descriptor_fields, DESCRIPTOR_FIELD_COUNT, fields,
                        self->mistakes))
        return;
    envoy_node *node = g_new0(envoy_node, 1);
    node->parent = parent;
    node->key = read_text(self, fields[KEY]);
    node->value = read_text(self, fields[VALUE]);
    node->place = place;
    if (is_pattern(node->key))
        node->joined = join(self, node->key, node->value);
    g_string_append_printf(self->keys, ".%s", node->key.data);
    read_terms(self, fields, node);
    read_children(self, envoy_given(fields[DESCRIPTORS]), node);

    if (node->key.size && adopt(parent, node))
        return;
    g_autofree char *path = envoy_node_path(node);
    if (node->key.size)
        rn_mistake(self->mistakes, map->place,
                   "the descriptor %s is repeated; merge the two, or change a key or value", path);
    else
        rn_mistake(self->mistakes, map->place,
                   "the descriptor has no key; add one, as in \"key: remote_address\"");
    free_node(node);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void read_children(const reader *self, const rn_node *list, envoy_node *parent)
{
    if (!list || !rn_node_expect(list, RN_NODE_LIST, "descriptors", self->mistakes))
        return;
    size_t keys_size = self->keys->len;
    for (size_t i = 0; i < list->count && self->domain->limits->len <= RATION_MAX_RULES; i++) {
        read_descriptor(self, &rn_list_items(list)[i], parent, i);
        g_string_truncate(self->keys, keys_size);
    }
}

void envoy_read_descriptors(envoy_domain *domain, const rn_node *list, rn_mistakes *mistakes)
{
    g_autoptr(GString) keys = g_string_new(domain->name.data);
    read_children(&(reader){domain, mistakes, keys}, list, &domain->top);
}
