#include "store/redis/client/link.h"

#include "store/redis/client/alarm.h"
#include "store/redis/client/stream.h"

typedef struct command {
    rn_redis_answer *answer;
    void *context;
} command;

struct rn_redis_link {
    uv_idle_t flusher; /* first, as libuv hands back this pointer */
    const rn_redis_settings *settings;
    const rn_redis_login *login;
    const rn_redis_link_events *events;
    void *context;
    rn_redis_stream *stream; /* NULL once closed */
    rn_redis_reader *reader;
    GString *output;

    GArray *commands; /* in the order sent; the first `answered_count` are done with */
    unsigned answered_count;

    rn_alarm *alarm;
    uint64_t quiet_since_ns; /* 0 while nothing that was written awaits its reply */
    bool is_silent, has_spoken;
};

static unsigned awaited_count(const rn_redis_link *link)
{
    return link->commands->len - link->answered_count;
}

static void answer_oldest(rn_redis_link *link, const redisReply *reply)
{
    command oldest = g_array_index(link->commands, command, link->answered_count++);
    if (link->answered_count >= awaited_count(link)) {
        g_array_remove_range(link->commands, 0, link->answered_count);
        link->answered_count = 0;
    }
    if (oldest.answer)
        oldest.answer(oldest.context, reply);
}

static void fail(void *context, const char *reason)
{
    rn_redis_link *link = context;
    link->events->failed(link->context, reason);
}

static void set_silent(rn_redis_link *link, bool is_silent)
{
    if (link->is_silent == is_silent)
        return;
    link->is_silent = is_silent;
    if (link->events->silence_changed)
        link->events->silence_changed(link->context);
}

/* A short silence keeps the connection, so that service is back with the server's first byte. */
static void check_silence(void *context, uint64_t judged_ns)
{
    rn_redis_link *link = context;
    if (!link->quiet_since_ns)
        return;
    uint64_t silent_ns = link->quiet_since_ns + link->settings->timeout_ns;
    uint64_t dead_ns = link->quiet_since_ns + link->settings->patience_ns;
    if (judged_ns >= dead_ns) {
        fail(link, "it does not answer");
        return;
    }
    rn_alarm_ring_by(link->alarm, judged_ns >= silent_ns ? dead_ns : silent_ns);
    set_silent(link, judged_ns >= silent_ns);
}

static void start_waiting(rn_redis_link *link)
{
    link->quiet_since_ns = uv_hrtime();
    rn_alarm_ring_by(link->alarm, link->quiet_since_ns + link->settings->timeout_ns);
}

static void flush(uv_idle_t *flusher)
{
    rn_redis_link *link = (rn_redis_link *)flusher;
    uv_idle_stop(flusher);
    rn_redis_stream_write(link->stream, link->output->str, link->output->len);
    g_string_truncate(link->output, 0);
    if (!link->quiet_since_ns)
        start_waiting(link);
}

static void take_replies(void *context, const char *data, size_t size)
{
    rn_redis_link *link = context;
    link->has_spoken = true;
    rn_redis_reader_feed(link->reader, data, size);
    const char *failure = NULL;
    for (const redisReply *reply;
         !failure && (reply = rn_redis_reader_next(link->reader, &failure));) {
        if (awaited_count(link))
            answer_oldest(link, reply);
        else if (link->events->pushed)
            link->events->pushed(link->context, reply);
        else
            failure = "it sent a reply to no command";
        if (!link->stream)
            return;
    }
    if (failure) {
        fail(link, failure);
        return;
    }
    link->quiet_since_ns = 0;
    if (awaited_count(link) && !link->output->len) /* or else the flush starts the wait */
        start_waiting(link);
    set_silent(link, false);
}

/* An error may quote the command, so the server's own words are never passed on. */
static void check_login(void *context, const redisReply *reply)
{
    if (!reply || reply->type != REDIS_REPLY_ERROR)
        return;
    if (strstr(reply->str, "max number of clients")) {
        fail(context, "it has too many clients");
        return;
    }
    rn_redis_note_turned_down(((rn_redis_link *)context)->settings);
    if (strstr(reply->str, "without any password"))
        fail(context, "the URL has a password, but the server has none");
    else if (rn_reply_has_code(reply, "DENIED"))
        fail(context, "it is in protected mode");
    else
        fail(context, "it refused the user or the password");
}

static void log_in(void *context)
{
    rn_redis_link *link = context;
    const rn_redis_login *login = link->login;
    if (login->user)
        rn_redis_link_ask(link, check_login, link, "AUTH", login->user, login->password, NULL);
    else if (login->password)
        rn_redis_link_ask(link, check_login, link, "AUTH", login->password, NULL);
    link->events->opened(link->context);
}

rn_redis_link *rn_redis_link_open(const rn_redis_settings *settings,
                                  const rn_redis_address *address, const rn_redis_login *login,
                                  const rn_redis_link_events *events, void *context)
{
    static const rn_redis_stream_events stream_events = {
        .opened = log_in, .received = take_replies, .failed = fail};
    rn_redis_link *link = g_new(rn_redis_link, 1);
    *link = (rn_redis_link){.settings = settings,
                            .login = login,
                            .events = events,
                            .context = context,
                            .stream = rn_redis_stream_open(settings, address, &stream_events, link),
                            .reader = rn_redis_reader_new(),
                            .output = g_string_new(NULL),
                            .commands = g_array_new(false, false, sizeof(command)),
                            .alarm = rn_alarm_new(settings->loop, check_silence, link)};
    uv_idle_init(settings->loop, &link->flusher);
    return link;
}

static void free_closed(uv_handle_t *flusher)
{
    rn_redis_link *link = (rn_redis_link *)flusher;
    rn_redis_reader_free(link->reader);
    g_string_free(link->output, true);
    g_array_unref(link->commands);
    g_free(link);
}

void rn_redis_link_close(rn_redis_link *link)
{
    rn_redis_stream_close(g_steal_pointer(&link->stream));
    rn_alarm_free(link->alarm);
    uv_close((uv_handle_t *)&link->flusher, free_closed);
    while (awaited_count(link))
        answer_oldest(link, NULL);
}

GString *rn_redis_link_begin(rn_redis_link *link, rn_redis_answer *answer, void *context)
{
    command added = {.answer = answer, .context = context};
    g_array_append_val(link->commands, added);
    uv_idle_start(&link->flusher, flush);
    return link->output;
}

void rn_redis_link_ask(rn_redis_link *link, rn_redis_answer *answer, void *context, ...)
{
    GString *out = rn_redis_link_begin(link, answer, context);
    size_t start = out->len;
    unsigned count = 0;
    va_list words;
    va_start(words, context);
    for (const char *word; (word = va_arg(words, const char *)); count++)
        g_string_append_printf(out, "$%zu\r\n%s\r\n", strlen(word), word);
    va_end(words);
    char header[16];
    g_snprintf(header, sizeof header, "*%u\r\n", count);
    g_string_insert(out, (gssize)start, header);
}

bool rn_redis_link_is_silent(const rn_redis_link *link)
{
    return link->is_silent;
}

bool rn_redis_link_is_idle(const rn_redis_link *link)
{
    return awaited_count(link) == 0;
}

uint64_t rn_redis_link_quiet_since_ns(const rn_redis_link *link)
{
    return !link->has_spoken ? 0 : link->quiet_since_ns ? link->quiet_since_ns : uv_hrtime();
}
