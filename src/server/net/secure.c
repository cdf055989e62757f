/* While decrypted input is left, the last byte that it came from counts as not taken. The
 * connection then offers that byte again, and holds the client back, as it would without TLS. */
#include "server/net/secure.h"

#define HANDSHAKE_RECORD 0x16 /* the first byte of every TLS client */
#define TLS_SIZE (48 * 1024)  /* OpenSSL's state, and a record each way */

typedef struct secure_context {
    net_protocol protocol; /* the functions below, with the inner protocol's timeouts */
    net_service inner;
    const rn_tls_context *tls;
    GString *input, *output; /* in the clear, for the length of one call */
} secure_context;

typedef struct secure_session {
    secure_context *context;
    const net_protocol *protocol;
    void *inner;
    rn_tls *tls;
    GString *unread; /* or NULL */
    size_t unread_taken;
    rn_tls_status status;
    bool has_begun;
    bool done;
} secure_session;

static void *open_session(void *data, net_link link)
{
    secure_context *context = data;
    const net_service *inner = &context->inner;
    secure_session *session = g_new(secure_session, 1);
    *session = (secure_session){.context = context,
                                .protocol = inner->protocol,
                                .inner = inner->protocol->open(inner->context, link),
                                .tls = rn_tls_new(context->tls, NULL)};
    return session;
}

static void drop_unread(secure_session *session)
{
    if (session->unread)
        g_string_free(g_steal_pointer(&session->unread), TRUE);
    session->unread_taken = 0;
}

static void send_output(secure_session *session, bool is_last, GString *out)
{
    GString *output = session->context->output;
    if (rn_tls_is_ready(session->tls))
        rn_tls_send(session->tls, output->str, output->len, out);
    g_string_truncate(output, 0);
    if (is_last) {
        rn_tls_end(session->tls, out);
        session->done = true;
    }
}

static void cut_off(void *data, net_cutoff cause, GString *out)
{
    secure_session *session = data;
    if (session->protocol->state(session->inner) == NET_PARTIAL)
        session->protocol->cut_off(session->inner, cause, session->context->output);
    send_output(session, true, out);
}

/* Offers the inner session what it has left over, or else `fresh`. */
static void pass_on(secure_session *session, const GString *fresh, GString *out)
{
    const GString *input = session->unread ? session->unread : fresh;
    size_t taken = session->unread_taken;
    taken += session->protocol->receive(session->inner, input->str + taken, input->len - taken,
                                        session->context->output);
    if (taken == input->len)
        drop_unread(session);
    else if (session->unread)
        session->unread_taken = taken;
    else
        session->unread = g_string_new_len(input->str + taken, (gssize)(input->len - taken));

    net_state inner = session->protocol->state(session->inner);
    if (session->status == RN_TLS_ENDED && !session->unread && inner != NET_WAITING)
        cut_off(session, NET_HUNG_UP, out);
    else
        send_output(session, inner == NET_DONE, out);
}

static void refuse_plain_text(secure_session *session, GString *out)
{
    if (session->protocol->needs_tls_reply)
        session->protocol->needs_tls_reply(session->inner, out);
    session->done = true;
}

static size_t receive(void *data, const char *bytes, size_t size, GString *out)
{
    secure_session *session = data;
    if (!session->has_begun && size && bytes[0] != HANDSHAKE_RECORD)
        refuse_plain_text(session, out);
    session->has_begun |= size > 0;
    if (session->done)
        return size;
    GString *fresh = g_string_truncate(session->context->input, 0);
    if (session->unread)
        size = 1;
    else if (size && session->status == RN_TLS_OPEN)
        session->status = rn_tls_receive(session->tls, bytes, size, fresh, out);
    if (session->status == RN_TLS_FAILED)
        session->done = true;
    else if (rn_tls_is_ready(session->tls) || session->status == RN_TLS_ENDED)
        pass_on(session, fresh, out);
    return session->unread ? size - 1 : size;
}

static net_state state(const void *data)
{
    const secure_session *session = data;
    if (session->done)
        return NET_DONE;
    if (session->has_begun && !rn_tls_is_ready(session->tls))
        return NET_PARTIAL;
    return session->protocol->state(session->inner);
}

static size_t held_size(const void *data)
{
    const secure_session *session = data;
    return session->protocol->held_size ? session->protocol->held_size(session->inner) : 0;
}

static void drain(void *data)
{
    secure_session *session = data;
    session->protocol->drain(session->inner);
}

static void take_leave(void *data, GString *out)
{
    secure_session *session = data;
    if (session->protocol->take_leave)
        session->protocol->take_leave(session->inner, session->context->output);
    send_output(session, true, out);
}

static void pack(void *data, const char *bytes, size_t size, net_luggage *luggage)
{
    secure_session *session = data;
    const GString *unread = session->unread;
    size_t taken = session->unread_taken;
    session->protocol->pack(session->inner, unread ? unread->str + taken : "",
                            unread ? unread->len - taken : 0, luggage);
    if (!unread)
        g_string_append_len(luggage->sealed, bytes, (gssize)size);
    luggage->tls = g_steal_pointer(&session->tls);
}

static void send_away(void *data, bool is_final)
{
    secure_session *session = data;
    session->protocol->send_away(session->inner, is_final);
}

static void close_session(void *data)
{
    secure_session *session = data;
    session->protocol->close(session->inner);
    rn_tls_free(session->tls);
    drop_unread(session);
    g_free(session);
}

void net_service_secure(net_service *service, const rn_tls_context *tls)
{
    secure_context *context = g_new(secure_context, 1);
    *context =
        (secure_context){.protocol = {.open = open_session,
                                      .receive = receive,
                                      .state = state,
                                      .held_size = held_size,
                                      .cut_off = cut_off,
                                      .drain = drain,
                                      .take_leave = take_leave,
                                      .pack = service->protocol->pack ? pack : NULL,
                                      .send_away = service->protocol->send_away ? send_away : NULL,
                                      .close = close_session,
                                      .announces_end = service->protocol->announces_end,
                                      .session_size = service->protocol->session_size + TLS_SIZE,
                                      .idle_timeout_ms = service->protocol->idle_timeout_ms,
                                      .request_timeout_ms = service->protocol->request_timeout_ms},
                         .inner = *service,
                         .tls = tls,
                         .input = g_string_new(NULL),
                         .output = g_string_new(NULL)};
    service->protocol = &context->protocol;
    service->context = context;
}

void net_service_unsecure(net_service *service)
{
    secure_context *context = service->context;
    *service = context->inner;
    g_string_free(context->input, TRUE);
    g_string_free(context->output, TRUE);
    g_free(context);
}
