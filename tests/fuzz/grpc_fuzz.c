/* gRPC, from its framing to the answer. The input is a byte of settings, then calls with "||"
 * between them: a byte for the manner of the call, and its body. The target writes the HTTP/2
 * around them. If the settings say so, the input is HTTP/2 frames instead. */
#include "fuzz/rig.h"
#include "server/envoy/grpc.h"
#include "server/envoy/plan.h"
#include "support/random.h"

#include <nghttp2/nghttp2.h>
#include <rls.pb-c.h>

#define SETTING_RAW_FRAMES 8
#define MOST_CALLS 16
#define FRAME_HEAD_SIZE 9
#define PREFIX_SIZE 5

enum {
    MANNER_METHOD = 3,
    MANNER_HAS_PREFIX = 4, /* else the target puts the right one before the body */
    MANNER_WITH_TOKEN = 8
};

static const char *const paths[] = {"/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit",
                                    "/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/Watch",
                                    "/other"};

typedef struct call {
    GString *request; /* with its prefix */
    GString *headers; /* of the reply, as lines */
    GString *reply;
    uint8_t manner;
    bool has_ended;
} call;

/* ---- Sending ---- */

static void append_u32(GString *out, size_t number)
{
    uint32_t wire = GUINT32_TO_BE((uint32_t)number);
    g_string_append_len(out, (const char *)&wire, sizeof wire);
}

static void append_frame(GString *out, uint8_t type, uint8_t flags, size_t stream, ration_text data)
{
    append_u32(out, data.size << 8 | type);
    g_string_append_c(out, (char)flags);
    append_u32(out, stream);
    g_string_append_len(out, data.data, (gssize)data.size);
}

static void append_header(GString *block, const char *name, const char *value)
{
    g_string_append_printf(block, "%c%c%s%c%s", 0, (char)strlen(name), name, (char)strlen(value),
                           value);
}

static void append_call(GString *out, const call *one, size_t stream, uint64_t *seed)
{
    g_autoptr(GString) block = g_string_new("\x83\x86"); /* POST, http */
    append_header(block, ":path", paths[one->manner & MANNER_METHOD]);
    append_header(block, ":authority", "localhost");
    append_header(block, "content-type", "application/grpc");
    if (one->manner & MANNER_WITH_TOKEN)
        append_header(block, "authorization", "Bearer " RIG_TOKEN);
    append_frame(out, NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, stream,
                 (ration_text){block->str, block->len});
    ration_text rest = {one->request->str, one->request->len};
    do {
        size_t most = MIN(rest.size, 1 << 14);
        ration_text piece = {rest.data, seed && most ? random_size(seed, 1, most) : most};
        rest = rn_text_after(rest, piece.size);
        append_frame(out, NGHTTP2_DATA, rest.size ? 0 : NGHTTP2_FLAG_END_STREAM, stream, piece);
    } while (rest.size);
}

static GString *begin_connection(void)
{
    GString *out = g_string_new(NGHTTP2_CLIENT_MAGIC);
    append_frame(out, NGHTTP2_SETTINGS, 0, 0, (ration_text){"\0\4\x10\0\0\0", 6}); /* windows */
    append_frame(out, NGHTTP2_WINDOW_UPDATE, 0, 0, (ration_text){"\x10\0\0\0", 4});
    return out;
}

static GString *converse(uint8_t settings, const GString *sent, uint64_t *seed)
{
    rig server = rig_start(settings);
    rig_add_envoy(&server);
    grpc_context *context = grpc_context_new(&server.envoy, server.decider);
    GString *out = rig_converse(&grpc_protocol, context, (ration_text){sent->str, sent->len}, seed);
    rig_stop(&server);
    grpc_context_free(context);
    return out;
}

/* ---- Receiving ---- */

static uint32_t u32_at(const char *bytes)
{
    uint32_t wire;
    memcpy(&wire, bytes, sizeof wire);
    return GUINT32_FROM_BE(wire);
}

static void inflate_headers(nghttp2_hd_inflater *inflater, ration_text block, GString *lines)
{
    for (int flags = 0; !(flags & NGHTTP2_HD_INFLATE_FINAL);) {
        nghttp2_nv field;
        ssize_t taken = nghttp2_hd_inflate_hd2(inflater, &field, &flags,
                                               (const uint8_t *)block.data, block.size, 1);
        require(taken >= 0);
        block = rn_text_after(block, (size_t)taken);
        if (flags & NGHTTP2_HD_INFLATE_EMIT) {
            require(nghttp2_check_header_value(field.value, field.valuelen));
            g_string_append_printf(lines, "%s: %s\n", field.name, field.value);
        }
    }
    nghttp2_hd_inflate_end_headers(inflater);
}

/* Without calls it checks only that the frames are whole. */
static void read_frames(const GString *out, call *calls, size_t count)
{
    nghttp2_hd_inflater *inflater;
    require(nghttp2_hd_inflate_new(&inflater) == 0);
    for (ration_text rest = {out->str, out->len}; rest.size;) {
        require(rest.size >= FRAME_HEAD_SIZE);
        const char *head = rest.data;
        ration_text data = {head + FRAME_HEAD_SIZE, u32_at(head) >> 8};
        require(FRAME_HEAD_SIZE + data.size <= rest.size);
        rest = rn_text_after(rest, FRAME_HEAD_SIZE + data.size);
        if (!calls || (head[3] != NGHTTP2_HEADERS && head[3] != NGHTTP2_DATA))
            continue;
        size_t index = u32_at(head + 5) / 2;
        require(index < count && !calls[index].has_ended);
        if (head[3] == NGHTTP2_HEADERS)
            inflate_headers(inflater, data, calls[index].headers);
        else
            g_string_append_len(calls[index].reply, data.data, (gssize)data.size);
        calls[index].has_ended = head[4] & NGHTTP2_FLAG_END_STREAM;
    }
    nghttp2_hd_inflate_del(inflater);
}

/* NULL unless the bytes are one whole message of that type. */
static void *unpack(const GString *bytes, const ProtobufCMessageDescriptor *type)
{
    if (bytes->len < PREFIX_SIZE || bytes->str[0] ||
        u32_at(bytes->str + 1) != bytes->len - PREFIX_SIZE)
        return NULL;
    return protobuf_c_message_unpack(type, NULL, bytes->len - PREFIX_SIZE,
                                     (const uint8_t *)bytes->str + PREFIX_SIZE);
}

static void check_verdict(const call *one)
{
    Rls__Request *request = unpack(one->request, &rls__request__descriptor);
    Rls__Response *response = unpack(one->reply, &rls__response__descriptor);
    require(request && response && response->n_statuses == request->n_descriptors);
    size_t over_count = 0;
    for (size_t i = 0; i < response->n_statuses; i++) {
        Rls__Code code = response->statuses[i]->code;
        require(code == RLS__CODE__OK || code == RLS__CODE__OVER_LIMIT);
        over_count += code == RLS__CODE__OVER_LIMIT;
    }
    require(response->overall_code == RLS__CODE__OK ||
            (response->overall_code == RLS__CODE__OVER_LIMIT && over_count > 0));
    rls__request__free_unpacked(request, NULL);
    rls__response__free_unpacked(response, NULL);
}

static void check_call(const call *one, uint8_t settings)
{
    const char *path = paths[one->manner & MANNER_METHOD];
    bool is_ok = strstr(one->headers->str, "grpc-status: 0\n");
    require(g_str_has_prefix(one->headers->str, ":status: 200\n"));
    if (!one->has_ended)
        require(g_str_has_suffix(path, "Watch") && one->reply->len > 0);
    else if (!is_ok)
        require(strstr(one->headers->str, "grpc-message: ") && one->reply->len == 0);
    if (is_ok && path == paths[0]) {
        require(!(settings & RIG_WITH_TOKEN) || one->manner & MANNER_WITH_TOKEN);
        check_verdict(one);
    }
}

/* ---- Whole inputs ---- */

static call take_call(ration_text *input)
{
    call one = {g_string_new(NULL), g_string_new(NULL), g_string_new(NULL), take_byte(input),
                false};
    const char *end = memmem(input->data, input->size, "||", 2);
    size_t size = end ? (size_t)(end - input->data) : input->size;
    if (!(one.manner & MANNER_HAS_PREFIX))
        append_u32(g_string_append_c(one.request, 0), size);
    g_string_append_len(one.request, input->data, (gssize)size);
    *input = rn_text_after(*input, MIN(size + 2, input->size));
    return one;
}

/* The replies, in the order of the calls. */
static GString *make_calls(uint8_t settings, ration_text input, uint64_t *seed)
{
    call calls[MOST_CALLS];
    size_t count = 0;
    g_autoptr(GString) sent = begin_connection();
    for (; input.size && count < MOST_CALLS; count++) {
        calls[count] = take_call(&input);
        append_call(sent, &calls[count], 2 * count + 1, seed);
    }
    g_autoptr(GString) out = converse(settings, sent, seed);
    read_frames(out, calls, count);
    GString *replies = g_string_new(NULL);
    for (call *one = calls; one < calls + count; one++) {
        check_call(one, settings);
        g_string_append(replies, one->headers->str);
        g_string_append_len(replies, one->reply->str, (gssize)one->reply->len);
        g_string_free(one->request, TRUE);
        g_string_free(one->headers, TRUE);
        g_string_free(one->reply, TRUE);
    }
    return replies;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ration_text input = {(const char *)data, size};
    uint64_t seed = seed_of(input);
    uint8_t settings = take_byte(&input);
    if (settings & SETTING_RAW_FRAMES) {
        g_autoptr(GString) sent =
            g_string_append_len(begin_connection(), input.data, (gssize)input.size);
        g_autoptr(GString) out = converse(settings, sent, &seed);
        read_frames(out, NULL, 0);
        return 0;
    }
    g_autoptr(GString) whole = make_calls(settings, input, NULL);
    g_autoptr(GString) split = make_calls(settings, input, &seed);
    rig_require_same(whole, split);
    return 0;
}
