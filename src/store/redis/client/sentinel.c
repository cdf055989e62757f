#include "store/redis/client/sentinel.h"

#include "store/redis/client/link.h"

enum {
    QUESTION_GAP_MS = 100,
    RESTING_GAP_MS = 1000,
    ROUND_GAP_MS = 500, /* after all have failed */
    MOST_DOUBTS = 10
};

struct rn_sentinels {
    uv_timer_t timer; /* first, as libuv hands back this pointer */
    const rn_redis_settings *settings;
    rn_sentinels_report *report;
    void *context;
    rn_redis_link *link;
    size_t current;
    size_t failure_count, doubt_count; /* in a row */
    char **complaints;                 /* for each, the one logged since it last answered */
    bool is_resting;
};

static void connect_current(uv_timer_t *timer);

static void move_on(rn_sentinels *sentinels, uint64_t delay_ms)
{
    rn_redis_link_close(g_steal_pointer(&sentinels->link));
    sentinels->current = (sentinels->current + 1) % sentinels->settings->url->address_count;
    sentinels->doubt_count = 0;
    uv_timer_start(&sentinels->timer, connect_current, delay_ms, 0);
}

static void fail(void *context, const char *reason)
{
    rn_sentinels *sentinels = context;
    const rn_redis_url *url = sentinels->settings->url;
    char **complaint = &sentinels->complaints[sentinels->current];
    if (g_strcmp0(reason, *complaint) != 0) {
        g_autofree char *name = rn_redis_address_text(&url->addresses[sentinels->current]);
        rn_redis_log(sentinels->settings, true, "the Sentinel at %s is unavailable: %s", name,
                     reason);
        g_free(*complaint);
        *complaint = g_strdup(reason);
    }
    bool ends_round = ++sentinels->failure_count % url->address_count == 0;
    move_on(sentinels,
            ends_round ? (uint64_t)g_random_int_range(ROUND_GAP_MS / 2, ROUND_GAP_MS) : 0);
    if (ends_round)
        sentinels->report(sentinels->context, NULL, 0);
}

static const char *explain(const redisReply *reply)
{
    if (rn_reply_has_code(reply, "NOAUTH"))
        return "it wants a password, and the URL has no sentinel_password";
    if (reply->type == REDIS_REPLY_ERROR)
        return strstr(reply->str, "unknown command") ? "it is not a Sentinel" : reply->str;
    return "it knows no master of the name in the URL";
}

static void ask_again(uv_timer_t *timer);

static void take_master(void *context, const redisReply *reply)
{
    rn_sentinels *sentinels = context;
    if (!reply)
        return;
    const char *host = rn_reply_text(rn_reply_item(reply, 0));
    long long port = rn_reply_number(rn_reply_item(reply, 1));
    if (!*host || port < 1 || port > G_MAXUINT16) {
        fail(sentinels, explain(reply));
        return;
    }
    sentinels->failure_count = 0;
    g_free(g_steal_pointer(&sentinels->complaints[sentinels->current]));
    bool is_believed = sentinels->report(sentinels->context, host, (unsigned)port);
    sentinels->doubt_count = is_believed ? 0 : sentinels->doubt_count + 1;
    if (sentinels->doubt_count == MOST_DOUBTS) /* it may be cut off from the others */
        move_on(sentinels, 0);
    else
        uv_timer_start(&sentinels->timer, ask_again,
                       sentinels->is_resting ? RESTING_GAP_MS : QUESTION_GAP_MS, 0);
}

static void ask(void *context)
{
    rn_sentinels *sentinels = context;
    rn_redis_link_ask(sentinels->link, take_master, sentinels, "SENTINEL",
                      "get-master-addr-by-name", sentinels->settings->url->master, NULL);
}

static void ask_again(uv_timer_t *timer)
{
    ask(timer);
}

static void connect_current(uv_timer_t *timer)
{
    static const rn_redis_link_events events = {.opened = ask, .failed = fail};
    rn_sentinels *sentinels = (rn_sentinels *)timer;
    const rn_redis_url *url = sentinels->settings->url;
    sentinels->link = rn_redis_link_open(sentinels->settings, &url->addresses[sentinels->current],
                                         &url->sentinel_login, &events, sentinels);
}

rn_sentinels *rn_sentinels_new(const rn_redis_settings *settings, rn_sentinels_report *report,
                               void *context)
{
    rn_sentinels *sentinels = g_new(rn_sentinels, 1);
    *sentinels = (rn_sentinels){.settings = settings,
                                .report = report,
                                .context = context,
                                .complaints = g_new0(char *, settings->url->address_count)};
    uv_timer_init(settings->loop, &sentinels->timer);
    uv_timer_start(&sentinels->timer, connect_current, 0, 0);
    return sentinels;
}

void rn_sentinels_set_resting(rn_sentinels *sentinels, bool is_resting)
{
    bool is_between_questions = sentinels->link && uv_is_active((uv_handle_t *)&sentinels->timer);
    if (sentinels->is_resting && !is_resting && is_between_questions)
        uv_timer_start(&sentinels->timer, ask_again, 0, 0);
    sentinels->is_resting = is_resting;
}

static void free_closed(uv_handle_t *timer)
{
    g_free(timer);
}

void rn_sentinels_free(rn_sentinels *sentinels)
{
    if (sentinels->link)
        rn_redis_link_close(sentinels->link);
    for (size_t i = 0; i < sentinels->settings->url->address_count; i++)
        g_free(sentinels->complaints[i]);
    g_free(sentinels->complaints);
    uv_close((uv_handle_t *)&sentinels->timer, free_closed);
}
