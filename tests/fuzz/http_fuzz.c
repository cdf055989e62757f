/* An HTTP session: the decision API with its JSON, forms and queries, proxy auth, and Envoy's
 * /json. The input is a byte of settings, then what the client sends. The target replaces the "="
 * of each "Content-Length: =" with the size of what lies between the head and the next NUL, which
 * it drops.
 */
#include "fuzz/rig.h"
#include "server/envoy/routes.h"

#include <jansson.h>

#define CONTINUE "HTTP/1.1 100 Continue\r\n\r\n"

static const char *find(ration_text text, const char *part)
{
    return memmem(text.data, text.size, part, strlen(part));
}

static GString *with_lengths(ration_text input)
{
    static const char mark[] = "Content-Length: =";
    GString *out = g_string_new(NULL);
    while (input.size) {
        ration_text request = take_until(&input, '\0');
        const char *marked = find(request, mark);
        const char *head_end = find(request, "\r\n\r\n");
        if (marked && head_end > marked) {
            size_t before = (size_t)(marked - request.data) + strlen(mark) - 1;
            g_string_append_len(out, request.data, (gssize)before);
            g_string_append_printf(out, "%td", request.data + request.size - head_end - 4);
            request = rn_text_after(request, before + 1);
        }
        g_string_append_len(out, request.data, (gssize)request.size);
    }
    return out;
}

/* Takes the head, and gives the size of the body that it announces. */
static size_t take_head(ration_text *replies, bool *is_json)
{
    require(g_str_has_prefix(replies->data, "HTTP/1.1 "));
    unsigned long status = strtoul(replies->data + strlen("HTTP/1.1 "), NULL, 10);
    require(status >= 200 && status < 600 && status != 500);
    size_t size = 0;
    for (;;) {
        ration_text line = take_until(replies, '\n');
        require(line.size > 0 && line.data[--line.size] == '\r');
        if (line.size == 0)
            return size;
        for (size_t i = 0; i < line.size; i++)
            require(!g_ascii_iscntrl(line.data[i]));
        if (g_str_has_prefix(line.data, "Content-Length: "))
            size = strtoul(line.data + strlen("Content-Length: "), NULL, 10);
        *is_json |= g_str_has_prefix(line.data, "Content-Type: ") && find(line, "json");
    }
}

static void check_replies(const GString *out, bool may_omit_bodies)
{
    for (ration_text replies = {out->str, out->len}; replies.size;) {
        bool is_json = false;
        size_t size = take_head(&replies, &is_json);
        if (may_omit_bodies && (!replies.size || g_str_has_prefix(replies.data, "HTTP/1.1 ")))
            continue;
        require(size <= replies.size);
        json_t *body = is_json ? json_loadb(replies.data, size, JSON_ALLOW_NUL, NULL) : NULL;
        require(body || !is_json);
        json_decref(body);
        replies = rn_text_after(replies, size);
    }
}

/* Of two mistakes in a head, the pieces decide which is named. Either ends the connection. */
static void drop_last_refusal(GString *out)
{
    const char *last = g_strrstr(out->str, "HTTP/1.1 400 Bad Request\r\n");
    const char *closing = last ? strstr(last, "Connection: close\r\n") : NULL;
    if (closing && closing < strstr(last, "\r\n\r\n"))
        g_string_truncate(out, (size_t)(last - out->str) + strlen("HTTP/1.1 400"));
}

static GString *converse(uint8_t settings, ration_text input, uint64_t *seed)
{
    rig server = rig_start(settings);
    if (find(input, "json"))
        rig_add_envoy(&server);
    envoy_context *envoy = envoy_context_new(&server.envoy, server.decider);
    http_settings listener = {.engine = server.engine,
                              .legacy_headers = server.envoy.legacy_headers,
                              .is_loopback = server.is_loopback,
                              .token = server.token,
                              .routes = server.envoy.service ? envoy_routes : (http_route_table){0},
                              .route_context = envoy};
    http_context *context = http_context_new(&listener, server.decider);
    GString *out = rig_converse(&http_protocol, context, input, seed);
    rig_stop(&server);
    http_context_free(context);
    envoy_context_free(envoy);
    g_string_replace(out, CONTINUE, "", 0); /* it is sent only while the body has not begun */
    check_replies(out, find(input, "HEAD"));
    drop_last_refusal(out);
    return out;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ration_text input = {(const char *)data, size};
    uint64_t seed = seed_of(input);
    uint8_t settings = take_byte(&input);
    g_autoptr(GString) sent = with_lengths(input);
    g_autoptr(GString) whole = converse(settings, (ration_text){sent->str, sent->len}, NULL);
    g_autoptr(GString) split = converse(settings, (ration_text){sent->str, sent->len}, &seed);
    rig_require_same(whole, split);
    return 0;
}
