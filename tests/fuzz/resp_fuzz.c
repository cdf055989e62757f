/* A session of the Redis protocol. The input is a byte of settings, then what the client sends. */
#include "fuzz/rig.h"
#include "server/resp/resp.h"

#include <inttypes.h>

static ration_text take_line(ration_text *replies)
{
    ration_text line = rn_text_before(*replies, '\r');
    require(line.size > 0 && line.size + 2 <= replies->size && line.data[line.size + 1] == '\n');
    require(!memchr(line.data, '\n', line.size));
    *replies = rn_text_after(*replies, line.size + 2);
    return line;
}

static int64_t number_in(ration_text line)
{
    char *end;
    int64_t number = g_ascii_strtoll(line.data + 1, &end, 10);
    require(line.size > 1 && end == line.data + line.size);
    return number;
}

/* Returns how many values belong to the one that it takes. */
static int64_t take_value(ration_text *replies)
{
    ration_text line = take_line(replies);
    char type = line.data[0];
    if (type == '+' || type == '-' || type == '_') {
        require(g_utf8_validate(line.data, (gssize)line.size, NULL));
        return 0;
    }
    int64_t number = number_in(line);
    require(type && strchr(":$=*~%", type) && (type == ':' || number >= -1));
    if (type == ':' || number < 0)
        return 0;
    if (type != '$' && type != '=')
        return type == '%' ? 2 * number : number;
    require((size_t)number + 2 <= replies->size && memcmp(replies->data + number, "\r\n", 2) == 0);
    *replies = rn_text_after(*replies, (size_t)number + 2);
    return 0;
}

static void check_framing(const GString *out)
{
    int64_t owed = 0;
    for (ration_text replies = {out->str, out->len}; replies.size;)
        owed = MAX(owed - 1, 0) + take_value(&replies);
    require(owed == 0);
}

static GString *converse(uint8_t settings, ration_text input, uint64_t *seed)
{
    rig server = rig_start(settings);
    resp_context *context = resp_context_new(
        &(resp_settings){server.engine, server.token, server.is_loopback}, server.decider);
    GString *out = rig_converse(&resp_protocol, context, input, seed);
    rig_stop(&server);
    resp_context_free(context);
    check_framing(out);
    return out;
}

/* Each session of a process has the next number, which HELLO and CLIENT ID tell. */
static void hide_ids(GString *out, int64_t first_id)
{
    for (int64_t id = first_id; id < first_id + 2; id++) {
        char line[32];
        g_snprintf(line, sizeof line, ":%" PRId64 "\r\n", id);
        for (char *at; (at = memmem(out->str, out->len, line, strlen(line)));)
            g_string_erase(out, at + 1 - out->str, (gssize)strlen(line) - 3);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static int64_t session_count;
    ration_text input = {(const char *)data, size};
    uint64_t seed = seed_of(input);
    uint8_t settings = take_byte(&input);
    g_autoptr(GString) whole = converse(settings, input, NULL);
    g_autoptr(GString) split = converse(settings, input, &seed);
    hide_ids(whole, session_count + 1);
    hide_ids(split, session_count + 1);
    session_count += 2;
    rig_require_same(whole, split);
    return 0;
}
