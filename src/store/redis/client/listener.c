#include "store/redis/client/listener.h"

enum {
    RETRY_MS = 5000
};

struct rn_listener {
    uv_timer_t timer; /* first, as libuv hands back this pointer */
    const rn_redis_settings *settings;
    const rn_topology *topology;
    char *server; /* the name of the one that is followed, while it is up */
    rn_redis_link *link;
    bool has_heard;
};

static void hang_up(rn_listener *listener)
{
    listener->has_heard = false;
    uv_timer_stop(&listener->timer);
    if (listener->link)
        rn_redis_link_close(g_steal_pointer(&listener->link));
}

static void try_again(uv_timer_t *timer)
{
    rn_listener *listener = (rn_listener *)timer;
    g_clear_pointer(&listener->server, g_free);
    rn_listener_follow(listener);
}

static void follow_failure(void *context, const char *reason G_GNUC_UNUSED)
{
    rn_listener *listener = context;
    hang_up(listener);
    uv_timer_start(&listener->timer, try_again, RETRY_MS, 0);
}

/* A refusal stands until the server has been down. */
static void take_subscribed(void *context, const redisReply *reply)
{
    rn_listener *listener = context;
    const rn_redis_options *options = &listener->settings->options;
    if (reply && reply->type == REDIS_REPLY_ERROR)
        hang_up(listener);
    else if (reply)
        options->heard(options->context, NULL);
}

static void subscribe(void *context)
{
    rn_listener *listener = context;
    rn_redis_link_ask(listener->link, take_subscribed, listener, "SUBSCRIBE",
                      listener->settings->options.channel, NULL);
}

static void take_message(void *context, const redisReply *message)
{
    rn_listener *listener = context;
    const rn_redis_options *options = &listener->settings->options;
    listener->has_heard = true;
    options->heard(options->context, rn_reply_text(rn_reply_item(message, 2)));
}

rn_listener *rn_listener_new(const rn_redis_settings *settings, const rn_topology *topology)
{
    rn_listener *listener = g_new(rn_listener, 1);
    *listener = (rn_listener){.settings = settings, .topology = topology};
    uv_timer_init(settings->loop, &listener->timer);
    return listener;
}

static void free_closed(uv_handle_t *timer)
{
    g_free(((rn_listener *)timer)->server);
    g_free(timer);
}

void rn_listener_free(rn_listener *listener)
{
    hang_up(listener);
    uv_close((uv_handle_t *)&listener->timer, free_closed);
}

void rn_listener_follow(rn_listener *listener)
{
    static const rn_redis_link_events events = {
        .opened = subscribe, .pushed = take_message, .failed = follow_failure};
    const rn_redis_settings *settings = listener->settings;
    const rn_redis_node *node = rn_topology_route(listener->topology, 0);
    bool is_up = node && node->has_loaded && node->state != RN_NODE_DOWN;
    const char *server = is_up && settings->options.channel ? node->name : NULL;
    if (g_strcmp0(server, listener->server) == 0)
        return;
    hang_up(listener);
    g_free(listener->server);
    listener->server = g_strdup(server);
    if (server)
        listener->link =
            rn_redis_link_open(settings, &node->address, &settings->url->login, &events, listener);
}

bool rn_listener_has_heard(const rn_listener *listener)
{
    return listener->has_heard;
}
