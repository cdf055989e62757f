#include "tools/replay/log/fields.h"

/* A field that goes by several names, the best first. One that is a `header` also goes by that
 * name behind each of the header prefixes. */
typedef struct synonyms {
    const char *names;
    const char *header;
} synonyms;

/* Of nginx, Caddy, Traefik and W3C; Envoy's users tend to write a header's bare name. */
static const char *const header_prefixes[] = {"http_", "request_headers_", "request_", "cs_", ""};

static const synonyms role_names[ROLE_ATTRIBUTES] = {
    [ROLE_TIME] = {"msec StartUTC start_time time_iso8601 time_local ts timestamp @timestamp time "
                   "StartLocal datetime",
                   NULL},
    [ROLE_DATE] = {"date", NULL},
    [ROLE_PEER] = {"ip request.client_ip client_ip remote_addr request.remote_ip remote_ip "
                   "ClientHost c-ip downstream_remote_address "
                   "downstream_remote_address_without_port request.remote_addr ClientAddr "
                   "client_addr client_and_port prefixed_client",
                   NULL},
    [ROLE_FORWARDED] = {"forwarded_addresses proxy_add_x_forwarded_for forwarded_for xff",
                        "X-Forwarded-For"},
    [ROLE_REQUEST] = {"request", NULL},
    [ROLE_TARGET] = {"request_uri RequestPath path cs-uri-stem cs-uri uri url request_path "
                     "x-envoy-origin-path x-envoy-original-path",
                     NULL},
    [ROLE_QUERY] = {"args query_string cs-uri-query", NULL},
    [ROLE_COOKIES] = {"", "Cookie"},
};

static const struct {
    const char *attribute;
    synonyms also;
} attribute_names[] = {
    {"method", {"request_method RequestMethod cs-method", NULL}},
    {"host", {"RequestHost authority vhost server_name", "Host"}},
    {"user", {"remote_user user_id ClientUsername cs-username", NULL}},
    {"status", {"DownstreamStatus response_code sc-status", NULL}},
    {"bytes", {"body_bytes_sent bytes_sent size DownstreamContentSize sc-bytes", NULL}},
    {"referer", {"http_referrer referrer", "Referer"}},
    {"user_agent", {"", "User-Agent"}},
};

static const rn_attribute plain_ip = {
    .name = {"ip", sizeof "ip" - 1}, .kind = RN_ATTRIBUTE_IP, .ipv6_prefix = 64};

/* "cs(User-Agent)", "request.uri" and ":path" become "cs_user_agent", "request_uri" and "path". */
void vocabulary_append_normal(GString *out, const char *name)
{
    for (name += *name == ':' && out->len == 0; *name; name++) {
        char byte = g_ascii_isupper(*name) ? (char)(*name | ' ') : *name;
        if (byte != ')')
            g_string_append_c(out, byte == '-' || byte == '.' || byte == '(' ? '_' : byte);
    }
}

static char *normal_name(const char *prefix, const char *name)
{
    GString *normal = g_string_new(NULL);
    vocabulary_append_normal(normal, name);
    return g_string_free(g_string_prepend(normal, prefix), FALSE);
}

/* Adds `use` under the name, and lowers its standing for the next one. */
static void add_name(vocabulary *words, const char *prefix, const char *name, field_use *use)
{
    char *normal = normal_name(prefix, name);
    use->next = g_hash_table_lookup(words->uses, normal);
    g_hash_table_insert(words->uses, normal, g_memdup2(use, sizeof *use));
    use->rank++;
}

static void add_synonyms(vocabulary *words, synonyms field, field_use *use)
{
    g_auto(GStrv) names = g_strsplit(field.names, " ", -1);
    for (char **name = names; *name; name++)
        add_name(words, "", *name, use);
    for (size_t i = 0; field.header && i < G_N_ELEMENTS(header_prefixes); i++)
        add_name(words, header_prefixes[i], field.header, use);
}

static void add_attribute(vocabulary *words, const rn_attribute *attribute)
{
    field_use use = {.role = ROLE_ATTRIBUTES + words->attributes->len,
                     .dash_is_zero = rn_text_is(attribute->name, "bytes")};
    g_ptr_array_add(words->attributes, (void *)attribute);
    add_synonyms(words, (synonyms){"", attribute->header}, &use);
    if (attribute->query)
        add_name(words, "arg_", attribute->query, &use);
    if (attribute->cookie)
        add_name(words, "cookie_", attribute->cookie, &use);
    if (attribute->kind == RN_ATTRIBUTE_IP || attribute->kind == RN_ATTRIBUTE_PATH)
        return; /* they have roles of their own */
    add_name(words, "", attribute->name.data, &use);
    for (size_t i = 0; i < G_N_ELEMENTS(attribute_names); i++) {
        if (rn_text_is(attribute->name, attribute_names[i].attribute))
            add_synonyms(words, attribute_names[i].also, &use);
    }
}

static const rn_attribute *find_ip(const ration_policy *policy)
{
    for (guint i = 0; i < policy->attributes->len; i++) {
        const rn_attribute *attribute = policy->attributes->pdata[i];
        if (attribute->kind == RN_ATTRIBUTE_IP)
            return attribute;
    }
    return &plain_ip;
}

vocabulary *vocabulary_new(const ration_policy *policy)
{
    vocabulary *words = g_new0(vocabulary, 1);
    words->attributes = g_ptr_array_new();
    words->trusted_proxies = policy->trusted_proxies;
    words->uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t role = 0; role < ROLE_ATTRIBUTES; role++)
        add_synonyms(words, role_names[role], &(field_use){.role = role});
    add_attribute(words, find_ip(policy));
    for (guint i = 0; i < policy->attributes->len; i++) {
        const rn_attribute *attribute = policy->attributes->pdata[i];
        if (!attribute->by && attribute->kind != RN_ATTRIBUTE_IP)
            add_attribute(words, attribute);
    }
    return words;
}

void vocabulary_free(vocabulary *words)
{
    g_autoptr(GList) chains = g_hash_table_get_values(words->uses);
    for (GList *chain = chains; chain; chain = chain->next) {
        for (field_use *use = chain->data, *next; use; use = next) {
            next = use->next;
            g_free(use);
        }
    }
    g_hash_table_destroy(words->uses);
    g_ptr_array_free(words->attributes, TRUE);
    g_free(words);
}

const field_use *vocabulary_find(const vocabulary *words, const char *name)
{
    g_autofree char *normal = normal_name("", name);
    return g_hash_table_lookup(words->uses, normal);
}

void fields_init(fields *line, const vocabulary *words)
{
    size_t count = ROLE_ATTRIBUTES + words->attributes->len;
    *line = (fields){.values = g_new(ration_text, count),
                     .ranks = g_new(uint8_t, count),
                     .count = count,
                     .texts = g_string_chunk_new(1024),
                     .name = g_string_new(NULL),
                     .scratch = g_string_new(NULL)};
}

void fields_clear(fields *line)
{
    g_free(line->values);
    g_free(line->ranks);
    g_string_chunk_free(line->texts);
    g_string_free(line->name, TRUE);
    g_string_free(line->scratch, TRUE);
}

void fields_reset(fields *line)
{
    memset(line->ranks, FIELD_MISSING, line->count);
    if (line->has_texts)
        g_string_chunk_clear(line->texts);
    line->has_texts = false;
}

char *fields_keep(fields *line, ration_text text)
{
    line->has_texts = true;
    return g_string_chunk_insert_len(line->texts, text.data, (gssize)text.size);
}
