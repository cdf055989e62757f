#include "tools/replay/log/vocabulary.h"

/* A field that goes by several names, the best first. One that is a `header` also goes by that
 * name behind each of the header prefixes. */
typedef struct synonyms {
    const char *name; /* for --field; of an attribute, its own */
    evidence evidence;
    const char *names;
    const char *header;
} synonyms;

/* Envoy's users tend to write a header's bare name. */
static const char *const header_prefixes[] = {"http_",
                                              "request.headers.",
                                              "request_",
                                              "cs(",
                                              "",
                                              "req.headers.",
                                              "headers.",
                                              "http.headers.",
                                              "http.request.headers.",
                                              "http.request.header."};

/* In each list the names of web servers and proxies come first, then those of clouds, then those of
 * logging libraries and schemas: ECS, OpenTelemetry and Datadog's. */
static const synonyms role_names[ROLE_ATTRIBUTES] = {
    [ROLE_TIME] = {"time", EVIDENCE_NONE,
                   "msec StartUTC start_time time_iso8601 time_local ts timestamp @timestamp time "
                   "StartLocal datetime started_at "
                   "EdgeStartTimestamp timestamp(ms) requestTimeEpoch TimeGenerated "
                   "TimeGenerated[UTC] "
                   "timeUnixNano @t _time time_and_zone",
                   NULL},
    [ROLE_DATE] = {"date", EVIDENCE_NONE, "date", NULL},
    [ROLE_PEER] = {"ip", EVIDENCE_STRONG,
                   "ip request.client_ip client_ip remote_addr request.remote_ip remote_ip "
                   "ClientHost c-ip downstream_remote_address "
                   "downstream_remote_address_without_port request.remote_addr ClientAddr "
                   "client_addr client_and_port prefixed_client "
                   "httpRequest.remoteIp httpRequest.clientIp clientIP_s "
                   "req.ip req.remoteAddress request.ip client.address http.client_ip "
                   "network.client.ip source.ip source.address network.peer.address "
                   "remote_address ip_address client_ip_address",
                   NULL},
    [ROLE_FORWARDED] = {"forwarded_for", EVIDENCE_STRONG,
                        "forwarded_addresses proxy_add_x_forwarded_for forwarded_for xff fwd",
                        "X-Forwarded-For"},
    [ROLE_REQUEST] = {"request", EVIDENCE_STRONG, "request", NULL},
    [ROLE_TARGET] = {"path", EVIDENCE_WEAK,
                     "originalRequestUriWithArgs request_uri RequestPath path cs-uri-stem cs-uri "
                     "uri url x-envoy-origin-path x-envoy-original-path request.url "
                     "ClientRequestURI ClientRequestPath httpRequest.requestUrl httpRequest.uri "
                     "requestUri_s "
                     "req.originalUrl req.url url.original url.full url.path http.target http.url "
                     "http.url_details.path http.path",
                     NULL},
    [ROLE_QUERY] = {"query", EVIDENCE_WEAK,
                    "args query_string cs-uri-query requestQuery httpRequest.args url.query", NULL},
    [ROLE_COOKIES] = {"cookie", EVIDENCE_STRONG, "", "Cookie"},
    [ROLE_TRAILING] = {NULL, EVIDENCE_NONE, "other_fields fields_after_common", NULL},
};

static const synonyms attribute_names[] = {
    {"method", EVIDENCE_STRONG,
     "request_method cs-method "
     "ClientRequestMethod httpRequest.requestMethod httpRequest.httpMethod httpMethod_s "
     "http.method http.request.method req.method verb",
     NULL},
    {"host", EVIDENCE_WEAK,
     "x-host-header RequestHost authority vhost server_name ClientRequestHost originalHost "
     "req.hostname req.host url.domain server.address http.url_details.host",
     "Host"},
    {"user", EVIDENCE_STRONG,
     "remote_user user_id ClientUsername cs-username consumer.username user.name usr.id enduser.id",
     NULL},
    {"status", EVIDENCE_NONE,
     "DownstreamStatus response_code sc-status response.status "
     "EdgeResponseStatus httpRequest.status httpStatus httpStatusCode httpStatus_d "
     "res.statusCode http.response.status_code status_code",
     NULL},
    {"bytes", EVIDENCE_STRONG,
     "body_bytes_sent bytes_sent size DownstreamContentSize sc-bytes response.size "
     "EdgeResponseBytes httpRequest.responseSize sentBytes responseBytes responseLength "
     "res.headers.content-length http.response.body.bytes http.response.body.size "
     "network.bytes_written",
     NULL},
    {"duration", EVIDENCE_NONE,
     "time_spent request_time time-taken latencies.request httpRequest.latency "
     "responseTime event.duration latency Elapsed",
     NULL},
    {"referer", EVIDENCE_STRONG,
     "http_referrer referrer ClientRequestReferer httpRequest.referer http.request.referrer",
     "Referer"},
    {"user_agent", EVIDENCE_STRONG,
     "ClientRequestUserAgent httpRequest.userAgent user_agent.original", "User-Agent"},
};

static const rn_attribute plain_ip = {
    .name = {"ip", sizeof "ip" - 1}, .kind = RN_ATTRIBUTE_IP, .ipv6_prefix = 64};

/* "cs(User-Agent)", "client.ip", "Client IP" and ":path" become "csuseragent", "clientip" twice and
 * "path". A name such as "_id" is a log store's own, so it stays apart from "id". */
void vocabulary_append_normal(GString *out, ration_text name)
{
    static const bool is_punctuation[256] = {
        ['_'] = true, ['-'] = true, ['.'] = true, [' '] = true, [':'] = true,
        ['('] = true, [')'] = true, ['['] = true, [']'] = true};
    size_t size = out->len;
    if (size + name.size >= out->allocated_len)
        g_string_set_size(out, size + name.size);
    char *normal = out->str;
    for (size_t i = 0; i < name.size; i++) {
        char byte = name.data[i];
        if (!is_punctuation[(unsigned char)byte] || (byte == '_' && size == 0))
            normal[size++] = (char)(byte >= 'A' && byte <= 'Z' ? byte | ' ' : byte);
    }
    normal[size] = '\0';
    out->len = size;
}

static char *normal_name(const char *prefix, ration_text name)
{
    GString *normal = g_string_new(NULL);
    vocabulary_append_normal(normal, ration_text_of(prefix));
    vocabulary_append_normal(normal, name);
    return g_string_free(normal, FALSE);
}

/* Adds `use` under the name, and lowers its standing for the next one. */
static void add_name(vocabulary *words, const char *prefix, const char *name, field_use *use)
{
    char *normal = normal_name(prefix, ration_text_of(name));
    use->next = g_hash_table_lookup(words->uses, normal);
    field_use *kept = g_memdup2(use, sizeof *use);
    kept->spelling = g_strdup(name);
    g_hash_table_insert(words->uses, normal, kept);
    use->rank = (uint8_t)MIN(use->rank + 1, FIELD_RANK_LAST);
}

static void add_header(vocabulary *words, const char *header, field_use *use)
{
    use->origin = NAMED_BY_HEADER;
    for (size_t i = 0; header && i < G_N_ELEMENTS(header_prefixes); i++)
        add_name(words, header_prefixes[i], header, use);
}

static void add_synonyms(vocabulary *words, const synonyms *field, field_use *use)
{
    g_auto(GStrv) names = g_strsplit(field->names, " ", -1);
    use->origin = NAMED_BY_CUSTOM;
    for (char **name = names; *name; name++)
        add_name(words, "", *name, use);
    add_header(words, field->header, use);
}

static const synonyms *find_synonyms(const synonyms *rows, size_t count, ration_text name)
{
    for (size_t i = 0; i < count; i++) {
        if (rows[i].name && rn_text_is(name, rows[i].name))
            return &rows[i];
    }
    return NULL;
}

static const synonyms *synonyms_of_attribute(ration_text name)
{
    return find_synonyms(attribute_names, G_N_ELEMENTS(attribute_names), name);
}

/* ---- --field ---- */

static bool has_role_of_its_own(const rn_attribute *attribute)
{
    return attribute->kind == RN_ATTRIBUTE_IP || attribute->kind == RN_ATTRIBUTE_PATH;
}

static bool find_role(const vocabulary *words, ration_text name, size_t *role)
{
    for (guint i = 0; i < words->attributes->len && !rn_text_is(name, "time"); i++) {
        const rn_attribute *attribute = words->attributes->pdata[i];
        *role = ROLE_ATTRIBUTES + i;
        if (!has_role_of_its_own(attribute) && rn_text_equal(name, attribute->name))
            return true;
    }
    const synonyms *row = find_synonyms(role_names, ROLE_ATTRIBUTES, name);
    if (row)
        *role = (size_t)(row - role_names);
    return row != NULL;
}

static char *read_mapping(vocabulary *words, const char *text)
{
    ration_text name = rn_text_before(ration_text_of(text), '=');
    if (name.size == 0 || name.size + 1 >= strlen(text))
        return g_strdup_printf("--field is %s; write NAME=PATH, as in --field ip=req.remoteAddress",
                               rn_quote(ration_text_of(text)).text);
    mapping one = {.text = text};
    if (find_role(words, name, &one.role))
        g_array_append_val(words->mappings, one);
    else if (!synonyms_of_attribute(name))
        return g_strdup_printf("--field names %s; give time, date, ip, forwarded_for, request, "
                               "path, query, cookie, or an attribute that the policy takes from a "
                               "request",
                               rn_quote(name).text);
    return NULL;
}

/* Whether the role has any. */
static bool add_mappings(vocabulary *words, field_use use)
{
    use.rank = FIELD_RANK_OF_PAIR + 1;
    use.origin = NAMED_BY_FLAG;
    for (guint i = 0; i < words->mappings->len; i++) {
        const mapping *one = &g_array_index(words->mappings, mapping, i);
        if (one->role == use.role)
            add_name(words, "", strchr(one->text, '=') + 1, &use);
    }
    return use.rank > FIELD_RANK_OF_PAIR + 1;
}

/* ---- The vocabulary ---- */

static void name_attribute(vocabulary *words, size_t index)
{
    const rn_attribute *attribute = words->attributes->pdata[index];
    const synonyms *also = synonyms_of_attribute(attribute->name);
    field_use use = {.role = ROLE_ATTRIBUTES + index,
                     .dash_is_zero = rn_text_is(attribute->name, "bytes")};
    words->evidence[use.role] = also ? also->evidence : EVIDENCE_STRONG;
    if (add_mappings(words, use))
        return;
    add_header(words, attribute->header, &use);
    use.origin = NAMED_BY_POLICY;
    if (attribute->query)
        add_name(words, "arg_", attribute->query, &use);
    if (attribute->cookie)
        add_name(words, "cookie_", attribute->cookie, &use);
    if (!has_role_of_its_own(attribute))
        add_name(words, "", attribute->name.data, &use);
    if (also)
        add_synonyms(words, also, &use);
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

static GPtrArray *supplied_attributes(const ration_policy *policy)
{
    GPtrArray *attributes = g_ptr_array_new();
    g_ptr_array_add(attributes, (void *)find_ip(policy));
    for (guint i = 0; i < policy->attributes->len; i++) {
        const rn_attribute *attribute = policy->attributes->pdata[i];
        if (!attribute->by && attribute->kind != RN_ATTRIBUTE_IP)
            g_ptr_array_add(attributes, (void *)attribute);
    }
    return attributes;
}

vocabulary *vocabulary_new(const ration_policy *policy, const char *const *mappings, char **mistake)
{
    vocabulary *words = g_new0(vocabulary, 1);
    words->attributes = supplied_attributes(policy);
    words->trusted_proxies = policy->trusted_proxies;
    words->uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    words->mappings = g_array_new(FALSE, FALSE, sizeof(mapping));
    words->evidence = g_new0(evidence, ROLE_ATTRIBUTES + words->attributes->len);
    for (*mistake = NULL; mappings && *mappings && !*mistake; mappings++)
        *mistake = read_mapping(words, *mappings);

    bool is_ip_mapped = false;
    for (size_t role = 0; role < ROLE_ATTRIBUTES; role++) {
        field_use use = {.role = role};
        words->evidence[role] = role_names[role].evidence;
        if (add_mappings(words, use))
            is_ip_mapped |= role == ROLE_PEER;
        else
            add_synonyms(words, &role_names[role], &use);
    }
    /* A --field for `ip` also wins over the header that the policy names for it. */
    for (size_t i = is_ip_mapped; i < words->attributes->len; i++)
        name_attribute(words, i);
    words->unnamed_duration = vocabulary_find(words, ration_text_of("time_spent"));
    words->unnamed_forwarded = vocabulary_find(words, ration_text_of("forwarded_addresses"));
    return words;
}

void vocabulary_free(vocabulary *words)
{
    g_autoptr(GList) chains = g_hash_table_get_values(words->uses);
    for (GList *chain = chains; chain; chain = chain->next) {
        for (field_use *use = chain->data, *next; use; use = next) {
            next = use->next;
            g_free(use->spelling);
            g_free(use);
        }
    }
    g_hash_table_destroy(words->uses);
    g_ptr_array_free(words->attributes, TRUE);
    g_array_unref(words->mappings);
    g_free(words->evidence);
    g_free(words);
}

uint8_t vocabulary_header_rank(const field_use *use, ration_text header)
{
    size_t size = strlen(use->spelling);
    if (size < header.size || (size > header.size && use->origin == NAMED_BY_HEADER))
        return FIELD_RANK_NONE;
    const char *wanted = use->spelling + size - header.size;
    uint8_t rank = use->rank;
    for (size_t i = 0; i < header.size; i++) {
        if (g_ascii_tolower(wanted[i]) == g_ascii_tolower(header.data[i]))
            continue;
        if (!strchr("-_", wanted[i]) || !strchr("-_", header.data[i]))
            return FIELD_RANK_NONE;
        rank = FIELD_RANK_LAST;
    }
    return rank;
}

const field_use *vocabulary_find(const vocabulary *words, ration_text name)
{
    g_autofree char *normal = normal_name("", name);
    return g_hash_table_lookup(words->uses, normal);
}
