/* The commands of one read make one round, which goes to the engine as a batch. */
#include "server/resp/commands.h"
#include "server/resp/luggage.h"

#define REQUEST_TIMEOUT_S 10

/* A round takes no further command once it has this much. */
#define FULL_ROUND_COUNT 256
#define FULL_MEMO_SIZE (64 * 1024)

typedef struct resp_session {
    resp_context *context;
    net_link link;
    resp_parser parser;
    resp_client client;
    decision_round *round; /* only until its replies are written */
    resp_cursor cursor;
} resp_session;

static ration_counter *get_counter(ration_engine *engine, const char *name,
                                   ration_algorithm algorithm, ration_key_reader *read_key)
{
    ration_counter *counter;
    if (ration_engine_counter(engine, name, algorithm, read_key, &counter) != RATION_OK)
        g_error("no memory for the counters of %s", name);
    ration_engine_check_keys(engine, counter, resp_check_key, NULL);
    return counter;
}

resp_context *resp_context_new(const resp_settings *settings, decider *thread_decider)
{
    resp_context *context = g_new0(resp_context, 1);
    context->settings = *settings;
    context->decider = thread_decider;
    context->throttle.exact_cost = true;
    context->throttle.counter =
        get_counter(settings->engine, "CL.THROTTLE", RATION_TOKEN_BUCKET, resp_read_throttle_key);
    for (ration_algorithm algorithm = 0; algorithm < RN_ALGORITHM_COUNT; algorithm++) {
        if (rn_is_rate(algorithm))
            context->take_counters[algorithm] =
                get_counter(settings->engine, "RATION.TAKE", algorithm, resp_read_take_key);
    }
    for (size_t unit = 0; unit < RN_CALENDAR_UNIT_COUNT; unit++)
        context->calendars[unit] = ration_calendar_new(rn_calendar_unit_names[unit], "UTC");
    context->scratch = g_string_new(NULL);
    context->frame.unquoted = g_string_new(NULL);
    return context;
}

void resp_context_free(resp_context *context)
{
    for (size_t unit = 0; unit < RN_CALENDAR_UNIT_COUNT; unit++)
        ration_calendar_free(context->calendars[unit]);
    g_string_free(context->scratch, TRUE);
    g_string_free(context->frame.unquoted, TRUE);
    g_free(context);
}

static void break_off(resp_session *session, const char *cause, GString *out)
{
    resp_write_error(out, "ERR Protocol error: %s", cause);
    session->client.closing = true;
}

static void read_command(resp_session *session, resp_call *call, ration_text *input)
{
    resp_frame *frame = &session->context->frame;
    resp_outcome outcome =
        resp_parse(&session->parser, input, session->client.authenticated, frame);
    if (outcome == RESP_PARTIAL)
        return;
    if (outcome == RESP_BROKEN)
        break_off(session, frame->error, call->out);
    else if (frame->word_count)
        resp_serve(call);
    resp_parser_clear(&session->parser);
}

static void fill_round(resp_session *session, ration_text *input)
{
    resp_call call = {.context = session->context, .client = &session->client};
    resp_memo_begin(&call, session->round);
    while (input->size && !session->client.closing &&
           request_list_count(call.requests) < FULL_ROUND_COUNT && call.out->len < FULL_MEMO_SIZE)
        read_command(session, &call, input);
    resp_memo_end(&call);
}

static size_t receive(void *data, const char *bytes, size_t size, GString *out)
{
    resp_session *session = data;
    ration_text input = {bytes, size};
    if (!session->round) {
        session->round = round_begin(session->context->decider);
        session->cursor = (resp_cursor){0};
        fill_round(session, &input);
        round_submit(session->round, session->link);
    }
    if (!session->round->pending) {
        if (resp_memo_write(session->round, &session->cursor, out))
            round_end(g_steal_pointer(&session->round));
        else
            round_go_on(session->round, session->cursor.decision);
    }
    return size - input.size;
}

static net_state state(const void *data)
{
    const resp_session *session = data;
    if (session->round)
        return NET_WAITING;
    if (session->client.closing)
        return NET_DONE;
    return session->parser.held ? NET_PARTIAL : NET_IDLE;
}

static size_t held_size(const void *data)
{
    const resp_session *session = data;
    return session->round ? round_peak_size(session->round) : 0;
}

static void cut_off(void *session, net_cutoff cause, GString *out)
{
    break_off(session,
              cause == NET_TIMED_OUT
                  ? "a command must arrive whole within " G_STRINGIFY(REQUEST_TIMEOUT_S) " seconds"
                  : "the connection ended in the middle of a command",
              out);
}

static void needs_tls_reply(void *session, GString *out)
{
    break_off(session, "this port needs TLS; connect with rediss:// or --tls", out);
}

/* The protocol has no way to say that a reply is the last. */
static void drain(void *session G_GNUC_UNUSED)
{
}

static void pack(void *data, const char *bytes, size_t size, net_luggage *luggage)
{
    const resp_session *session = data;
    resp_client_pack(&session->client, luggage->state);
    const GString *held = session->parser.held;
    if (held)
        g_string_append_len(luggage->input, held->str, (gssize)held->len);
    g_string_append_len(luggage->input, bytes, (gssize)size);
}

static void unpack(void *session, GVariantDict *state, bool is_relayed G_GNUC_UNUSED)
{
    resp_client_unpack(&((resp_session *)session)->client, state);
}

static void *open_session(void *context, net_link link)
{
    static _Atomic int64_t last_id;
    resp_session *session = g_new(resp_session, 1);
    *session = (resp_session){.context = context, .link = link, .client.id = ++last_id};
    resp_client_reset(&session->client, session->context);
    return session;
}

static void close_session(void *data)
{
    resp_session *session = data;
    resp_parser_clear(&session->parser);
    resp_client_reset(&session->client, session->context);
    if (session->round)
        round_end(session->round);
    g_free(session);
}

const net_protocol resp_protocol = {
    .open = open_session,
    .receive = receive,
    .state = state,
    .held_size = held_size,
    .cut_off = cut_off,
    .drain = drain,
    .pack = pack,
    .unpack = unpack,
    .close = close_session,
    .needs_tls_reply = needs_tls_reply,
    .idle_timeout_ms = RESP_IDLE_TIMEOUT_S * UINT64_C(1000),
    .request_timeout_ms = REQUEST_TIMEOUT_S * UINT64_C(1000),
};
