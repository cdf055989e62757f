#include "tools/replay/log/formats.h"

#include "tools/replay/log/json_line.h"
#include "tools/replay/log/words.h"

/* The patterns are nginx's log_format. Nothing reads $_ or $word; pattern.c says what some names
 * must look like, and vocabulary.c what they mean. */
#define AFTER_IDENT " $remote_user [$time_local] \"$request\" $status $body_bytes_sent"
#define AGENT " \"$http_referer\" \"$http_user_agent\""
#define FORWARDED " \"$http_x_forwarded_for\""
#define HAPROXY "$prefixed_client [$time] $word $word $word "
#define HAPROXY_HTTP HAPROXY "$status $bytes_sent $_ \"$request"
#define ENVOY "[$start_time] \"$request\" $status "
#define ENVOY_END                                                                                  \
    "$time_spent $word" FORWARDED " \"$http_user_agent\" \"$x_request_id\" \"$authority\" "
#define ELB                                                                                        \
    "$time $elb $client_and_port $word $word $time_spent $word $status $word $request_length "     \
    "$bytes_sent \"$request\""
#define S3                                                                                         \
    "$bucket_owner $bucket [$time_local] $remote_addr $remote_user $word $operation $object_key "  \
    "\"$request\" $status $word $body_bytes_sent $word $time_spent $word"
#define PROXY_MANAGER                                                                              \
    "$status - $request_method $scheme $host \"$request_uri\" [Client $remote_addr] "              \
    "[Length $body_bytes_sent] $_] \"$http_user_agent\" \"$http_referer\""

// clang-format off

#define ROW(name, pattern, start) {name, pattern, ESCAPE_BACKSLASH, start, NULL}

/* Common and Combined format behind a `head`, with whatever a site has put after them. */
#define OPEN_ENDINGS(prefix, head, start)                                                          \
    ROW(prefix "combined", head AFTER_IDENT AGENT, start),                                         \
    ROW(prefix "combined", head AFTER_IDENT AGENT " $other_fields", start),                        \
    ROW(prefix "combined", head AFTER_IDENT " $time_spent" AGENT, start),                          \
    ROW(prefix "combined", head AFTER_IDENT " $time_spent" AGENT " $other_fields", start),         \
    ROW(prefix "common", head AFTER_IDENT, start),                                                 \
    ROW(prefix "common", head AFTER_IDENT " $fields_after_common", start)

/* The same where the head has no X-Forwarded-For, so that its usual place is read in one go. */
#define ENDINGS(prefix, head, start)                                                               \
    ROW(prefix "combined", head AFTER_IDENT AGENT FORWARDED, start),                               \
    OPEN_ENDINGS(prefix, head, start)

/* The first row that fits a line wins, so a loose one follows those that it would hide. */
static const struct {
    const char *name;
    const char *pattern;
    escaping escapes;
    line_start start;
    line_reader *read; /* in place of a pattern */
} known[] = {
    {"json", NULL, ESCAPE_NONE, START_OTHER, json_line_read},
    {"ingress-nginx",
     "$remote_addr $remote_ident" AFTER_IDENT AGENT " $request_length $request_time "
     "[$proxy_upstream_name] [$proxy_alternative_upstream_name] $_",
     ESCAPE_BACKSLASH, START_PEER, NULL},
    OPEN_ENDINGS("", "\"$http_x_forwarded_for\" $remote_addr -", START_OTHER),
    OPEN_ENDINGS("", "$remote_addr ($http_x_forwarded_for) -", START_OTHER),
    OPEN_ENDINGS("", "$remote_addr \"$http_x_forwarded_for\" -", START_OTHER),
    OPEN_ENDINGS("", "$forwarded_addresses $remote_addr -", START_FORWARDED),
    ENDINGS("vhost_", "$host $remote_addr -", START_HOST),
    ENDINGS("", "$remote_addr $remote_ident", START_PEER),
    ENDINGS("", "$remote_addr - -", START_OTHER),
    OPEN_ENDINGS("", "$remote_addr - [$http_x_forwarded_for] -", START_LIKE_USER),
    OPEN_ENDINGS("", "$remote_addr - $forwarded_addresses -", START_LIKE_USER),
    {"haproxy", HAPROXY_HTTP "\"", ESCAPE_NONE, START_OTHER, NULL},
    {"haproxy", HAPROXY_HTTP "\" $_", ESCAPE_NONE, START_OTHER, NULL},
    {"haproxy", HAPROXY_HTTP, ESCAPE_NONE, START_OTHER, NULL}, /* it cuts a long line short */
    {"haproxy", HAPROXY "$bytes_sent $word $word $word", ESCAPE_NONE, START_OTHER, NULL},
    {"envoy", ENVOY "$word $request_length $bytes_sent " ENVOY_END "\"$upstream_host\"",
     ESCAPE_NONE, START_OTHER, NULL},
    {"istio",
     ENVOY "$_ \"$_\" $request_length $bytes_sent " ENVOY_END
     "\"$upstream_host\" $upstream_cluster $word $word $downstream_remote_address $_",
     ESCAPE_NONE, START_OTHER, NULL},
    {"alb", "$type " ELB " \"$http_user_agent\" $_", ESCAPE_BACKSLASH, START_OTHER, NULL},
    {"elb", ELB " \"$http_user_agent\" $_", ESCAPE_BACKSLASH, START_OTHER, NULL},
    {"elb", ELB, ESCAPE_BACKSLASH, START_OTHER, NULL},
    {"s3", S3 AGENT " $word", ESCAPE_BACKSLASH, START_OTHER, NULL},
    {"s3", S3 AGENT " $word $word $word $word $word $host $_", ESCAPE_BACKSLASH, START_OTHER, NULL},
    {"s3", S3 " - \"$http_user_agent\" $word $word $word $word $word $host $_",
     ESCAPE_BACKSLASH, START_OTHER, NULL},
    {"s3", S3 " $word - $word $word $word $word $word $host $_",
     ESCAPE_BACKSLASH, START_OTHER, NULL},
    {"nginx-proxy-manager",
     "[$time_local] $upstream_cache_status $upstream_status " PROXY_MANAGER,
     ESCAPE_BACKSLASH, START_OTHER, NULL},
    {"nginx-proxy-manager", "[$time_local] " PROXY_MANAGER, ESCAPE_BACKSLASH, START_OTHER, NULL},
    {"logfmt", NULL, ESCAPE_NONE, START_OTHER, words_read_logfmt},
};

// clang-format on

static const char known_lines[] =
    "Common or Combined format, JSON or CSV with a time, or another format that\n"
    "  \"ration replay --help\" lists, such as\n"
    "    203.0.113.7 - - [01/Mar/2027:10:00:00 +0000] \"GET / HTTP/1.1\" 200 512\n"
    "    {\"time\": \"2027-03-01T10:00:00Z\", \"ip\": \"203.0.113.7\", \"path\": \"/\"}\n"
    "  Name other JSON or CSV fields with --field, and describe other text with --nginx-format.";

/* Takes the string alone, or the directive as it stands in nginx.conf, in quoted pieces. */
static char *unquoted(const char *log_format)
{
    g_autofree char *text = g_strstrip(g_strdup(log_format));
    bool is_directive = g_str_has_prefix(text, "log_format");
    if (!is_directive && *text != '\'')
        return g_steal_pointer(&text);
    if (g_str_has_suffix(text, ";"))
        text[strlen(text) - 1] = '\0';
    g_auto(GStrv) pieces = NULL;
    int count;
    if (!g_shell_parse_argv(text, &count, &pieces, NULL))
        return g_strdup(log_format);
    int first = is_directive ? MIN(2, count) : 0;
    first += first < count && g_str_has_prefix(pieces[first], "escape=");
    return g_strjoinv("", pieces + first);
}

static char *init_given(formats *all, const char *log_format)
{
    g_autofree char *text = unquoted(log_format);
    all->items[all->count++] =
        (format){.name = "custom", .pattern = pattern_new(text, ESCAPE_BACKSLASH, all->words)};
    all->expected = g_strconcat("the --nginx-format\n    ", text, NULL);
    if (pattern_fills(all->items->pattern, ROLE_TIME))
        return NULL;
    return g_strdup("--nginx-format has no time; it takes an nginx log_format string with "
                    "$time_local, $time_iso8601 or $msec");
}

char *formats_init(formats *all, const char *log_format, const vocabulary *words)
{
    *all = (formats){.items = g_new0(format, G_N_ELEMENTS(known)),
                     .words = words,
                     .is_given = log_format != NULL};
    if (log_format)
        return init_given(all, log_format);
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        const char *text = known[i].pattern;
        all->items[all->count++] =
            (format){.name = known[i].name,
                     .pattern = text ? pattern_new(text, known[i].escapes, words) : NULL,
                     .read = known[i].read,
                     .start = known[i].start};
    }
    all->expected = g_strdup(known_lines);
    return NULL;
}

void formats_clear(formats *all)
{
    for (size_t i = 0; i < all->count; i++)
        pattern_free(all->items[i].pattern);
    g_free(all->items);
    g_free(all->expected);
}

/* A line has X-Forwarded-For once. If that is at its end, what looks like it at the start is a user
 * name, or else a virtual host, unless it is a list. */
static bool read_trailing(const formats *all, const format *one, fields *found)
{
    ration_text leading = fields_get(found, ROLE_FORWARDED);
    if (!words_read_trailing(all->words, found->values[ROLE_TRAILING], found))
        return true;
    if (one->start == START_FORWARDED)
        return leading.size == 0 || memchr(leading.data, ',', leading.size);
    return one->start != START_LIKE_USER;
}

bool formats_read(const formats *all, const format *one, ration_text line, fields *found)
{
    fields_reset(found);
    if (!one->pattern)
        return one->columns ? columns_read_w3c(one->columns, line, found)
                            : one->read(all->words, line, found);
    if (!pattern_read(one->pattern, line, found))
        return false;
    return found->ranks[ROLE_TRAILING] == FIELD_MISSING || read_trailing(all, one, found);
}
