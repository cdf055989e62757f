#include "tools/replay/log/formats.h"

#include "tools/replay/log/json_line.h"

/* The patterns are nginx's log_format. Nothing reads $_ or $word; pattern.c says what some names
 * must look like, and fields.c what they mean. */
#define AFTER_IDENT "$remote_user [$time_local] \"$request\" $status $body_bytes_sent"
#define COMMON "$remote_addr $remote_ident " AFTER_IDENT
#define VHOST "$host $remote_addr - " AFTER_IDENT
#define AGENT " \"$http_referer\" \"$http_user_agent\""
#define FORWARDED " \"$http_x_forwarded_for\""
#define HAPROXY "$prefixed_client [$time] $word $word $word "
#define HAPROXY_HTTP HAPROXY "$status $bytes_sent $_ \"$request"
#define ENVOY "[$start_time] \"$request\" $status "
#define ENVOY_END "$word $word" FORWARDED " \"$http_user_agent\" \"$x_request_id\" \"$authority\" "

/* The first row that fits a line wins, so one that ends in $_ follows those that it would hide. */
static const struct {
    const char *name;
    const char *pattern;
    escaping escapes;
} known[] = {
    {"vhost_combined", VHOST AGENT, ESCAPE_BACKSLASH},
    {"vhost_combined", VHOST AGENT FORWARDED, ESCAPE_BACKSLASH},
    {"vhost_combined", VHOST AGENT FORWARDED " $_", ESCAPE_BACKSLASH},
    {"vhost_combined", VHOST AGENT " $forwarded_addresses", ESCAPE_BACKSLASH},
    {"vhost_combined", VHOST AGENT " $other_fields", ESCAPE_BACKSLASH},
    {"vhost_common", VHOST, ESCAPE_BACKSLASH},
    {"vhost_common", VHOST FORWARDED, ESCAPE_BACKSLASH},
    {"vhost_common", VHOST " $forwarded_addresses", ESCAPE_BACKSLASH},
    {"combined", COMMON AGENT, ESCAPE_BACKSLASH},
    {"combined", COMMON AGENT FORWARDED, ESCAPE_BACKSLASH},
    {"ingress-nginx",
     COMMON AGENT " $request_length $request_time [$proxy_upstream_name] "
                  "[$proxy_alternative_upstream_name] $_",
     ESCAPE_BACKSLASH},
    {"combined", COMMON AGENT FORWARDED " $_", ESCAPE_BACKSLASH},
    {"combined", COMMON AGENT " $forwarded_addresses", ESCAPE_BACKSLASH},
    {"combined", COMMON AGENT " $other_fields", ESCAPE_BACKSLASH},
    {"common", COMMON, ESCAPE_BACKSLASH},
    {"common", COMMON FORWARDED, ESCAPE_BACKSLASH},
    {"common", COMMON " $forwarded_addresses", ESCAPE_BACKSLASH},
    {"json", NULL, ESCAPE_NONE},
    {"haproxy", HAPROXY_HTTP "\"", ESCAPE_NONE},
    {"haproxy", HAPROXY_HTTP "\" $_", ESCAPE_NONE},
    {"haproxy", HAPROXY_HTTP, ESCAPE_NONE}, /* it cuts a long line short */
    {"haproxy", HAPROXY "$bytes_sent $word $word $word", ESCAPE_NONE},
    {"envoy", ENVOY "$word $request_length $bytes_sent " ENVOY_END "\"$upstream_host\"",
     ESCAPE_NONE},
    {"istio",
     ENVOY "$_ \"$_\" $request_length $bytes_sent " ENVOY_END
           "\"$upstream_host\" $upstream_cluster $word $word $downstream_remote_address $_",
     ESCAPE_NONE},
    {"alb",
     "$type $time $elb $client_and_port $word $word $word $word $status $word $request_length "
     "$bytes_sent \"$request\" \"$http_user_agent\" $_",
     ESCAPE_BACKSLASH},
};

static const char known_lines[] =
    "Common or Combined format, ingress-nginx, HAProxy, Envoy, AWS ALB, W3C, or JSON with a time, "
    "such as\n"
    "    203.0.113.7 - - [01/Mar/2027:10:00:00 +0000] \"GET / HTTP/1.1\" 200 512\n"
    "    {\"time\": \"2027-03-01T10:00:00Z\", \"ip\": \"203.0.113.7\", \"path\": \"/\"}\n"
    "  For another format, give its nginx log_format string to --nginx-format.";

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
    all->items[all->count++] = (format){"custom", pattern_new(text, ESCAPE_BACKSLASH, all->words)};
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
            (format){known[i].name, text ? pattern_new(text, known[i].escapes, words) : NULL};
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

pattern *formats_from_directive(const formats *all, ration_text line)
{
    static const char directive[] = "#Fields:";
    g_autofree char *copy = g_strndup(line.data, line.size);
    if (all->is_given || !g_str_has_prefix(copy, directive))
        return NULL;
    g_auto(GStrv) names = g_strsplit_set(copy + strlen(directive), " \t", -1);
    g_autoptr(GString) text = g_string_new(NULL);
    for (char **name = names; *name; name++) {
        if (**name)
            g_string_append_printf(text, "${%s} ", *name);
    }
    return pattern_new(text->str, ESCAPE_PLUS, all->words);
}

static bool read_time(const fields *found, timestamp *stamp)
{
    ration_text time = fields_get(found, ROLE_TIME);
    if (rn_timestamp_read(time, stamp))
        return true;
    ration_text date = fields_get(found, ROLE_DATE);
    char both[64];
    int size = g_snprintf(both, sizeof both, "%.*s %.*s", (int)date.size, date.data, (int)time.size,
                          time.data);
    return (size_t)size < sizeof both &&
           rn_timestamp_read(rn_text_trim(ration_text_of(both)), stamp);
}

bool formats_read(const formats *all, const format *one, ration_text line, fields *found,
                  timestamp *stamp)
{
    fields_reset(found);
    bool fits = one->pattern ? pattern_read(one->pattern, line, found)
                             : json_line_read(all->words, line, found);
    return fits && read_time(found, stamp);
}
