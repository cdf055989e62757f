#include "store/redis/client/node.h"

enum {
    FIRST_BACKOFF_MS = 20,
    LAST_BACKOFF_MS = 1000,
    CLOCK_READING_GAP_MS = 1000
};

static int64_t now_us(void)
{
    return (int64_t)(uv_hrtime() / 1000);
}

static void set_state(rn_redis_node *node, rn_node_state state)
{
    if (node->state == state)
        return;
    node->state = state;
    node->owner->changed(node->owner, node);
}

static void go_down(rn_redis_node *node, const char *reason)
{
    if (g_strcmp0(reason, node->complaint) != 0) {
        rn_redis_log(node->owner->settings, true, "Redis at %s is unavailable: %s", node->name,
                     reason);
        g_free(node->complaint);
        node->complaint = g_strdup(reason);
    }
    set_state(node, RN_NODE_DOWN);
}

static void go_up(rn_redis_node *node)
{
    if (node->complaint || !node->has_loaded)
        rn_redis_log(node->owner->settings, false, "Redis at %s is available", node->name);
    g_free(g_steal_pointer(&node->complaint));
    const rn_redis_options *options = &node->owner->settings->options;
    if (node->state != RN_NODE_UP && options->connected)
        options->connected(options->context);
    node->has_loaded = true;
    set_state(node, RN_NODE_UP);
}

/* False, and the connection is over, unless the command was answered and not refused. */
static bool accept_reply(rn_redis_node *node, const char *command, const redisReply *reply)
{
    if (!reply || reply->type != REDIS_REPLY_ERROR)
        return reply != NULL;
    if (rn_reply_has_code(reply, "NOAUTH") || rn_reply_has_code(reply, "NOPERM") ||
        strstr(reply->str, "unknown command"))
        rn_redis_note_turned_down(node->owner->settings);
    g_autofree char *reason = rn_reply_has_code(reply, "NOAUTH")
                                  ? g_strdup("it wants a password, and the URL has none")
                                  : g_strdup_printf("it refused %s: %s", command, reply->str);
    rn_redis_node_fail(node, reason);
    return false;
}

static bool accept_time(rn_redis_node *node, const redisReply *reply)
{
    if (!accept_reply(node, "TIME", reply))
        return false;
    node->round_trip_us = MIN(node->round_trip_us, now_us() - node->clock.asked_us);
    if (rn_server_clock_adjust(&node->clock, reply, now_us()))
        return true;
    rn_redis_node_fail(node, "its reply to TIME is no time");
    return false;
}

static void take_time(void *node, const redisReply *reply)
{
    accept_time(node, reply);
}

static void ask_time(rn_redis_node *node, rn_redis_answer *answer)
{
    node->clock.asked_us = now_us();
    node->asked_time_ms = uv_now(node->timer.loop);
    rn_redis_link_ask(node->link, answer, node, "TIME", NULL);
}

void rn_redis_node_read_clock(rn_redis_node *node)
{
    if (!node->clock.asked_us)
        ask_time(node, take_time);
}

/* This also finds out a silent server while there are no calls. */
static void read_clock(uv_timer_t *timer)
{
    rn_redis_node *node = (rn_redis_node *)timer;
    if (!node->owner->is_resting || uv_now(timer->loop) >= node->asked_time_ms + RN_RESTING_GAP_MS)
        rn_redis_node_read_clock(node);
}

static void take_loaded(void *context, const redisReply *reply)
{
    rn_redis_node *node = context;
    if (accept_reply(node, "SCRIPT LOAD", reply) && --node->loading_count == 0)
        go_up(node);
}

static void load_scripts(rn_redis_node *node)
{
    for (const char *const *script = node->owner->settings->options.scripts; *script; script++) {
        rn_redis_link_ask(node->link, take_loaded, node, "SCRIPT", "LOAD", *script, NULL);
        node->loading_count++;
    }
}

/* The scripts go in a second round, as Redis hangs up on long commands before a login. The first
 * reading of the clock may have waited for a stopped server, so there is another. */
static void take_first_time(void *context, const redisReply *reply)
{
    rn_redis_node *node = context;
    if (!accept_time(node, reply))
        return;
    node->is_greeting = false;
    node->has_ever_greeted = true;
    ask_time(node, take_time);
    load_scripts(node);
    uv_timer_start(&node->timer, read_clock, CLOCK_READING_GAP_MS, CLOCK_READING_GAP_MS);
}

/* HELLO says what ROLE does, and no ACL can forbid it. A proxy may refuse it, which is no fault. */
static void take_hello(void *context, const redisReply *reply)
{
    rn_redis_node *node = context;
    const char *mode = rn_hello_field(reply, "mode");
    const char *role = rn_hello_field(reply, "role"); /* Dragonfly says "slave" */
    node->is_in_cluster = g_str_equal(mode, "cluster");
    if (g_str_equal(mode, "sentinel"))
        rn_redis_node_fail(node, "it is a Sentinel; use redis+sentinel://host:port/master");
    else if (!node->is_in_cluster && (g_str_equal(role, "replica") || g_str_equal(role, "slave")))
        rn_redis_node_fail(node, "it is a replica");
}

static void take_selected(void *node, const redisReply *reply)
{
    accept_reply(node, "SELECT", reply);
}

static void take_info(void *context, const redisReply *reply)
{
    rn_redis_node *node = context;
    g_autofree char *policy = rn_eviction_policy(reply);
    if (!policy || node->owner->has_warned_of_eviction)
        return;
    node->owner->has_warned_of_eviction = true;
    rn_redis_log(node->owner->settings, true,
                 "Redis at %s may evict keys, which forgives their use; change its "
                 "maxmemory-policy from %s to noeviction",
                 node->name, policy);
}

static void greet(void *context)
{
    rn_redis_node *node = context;
    node->is_greeting = true;
    if (!node->skips_hello)
        rn_redis_link_ask(node->link, take_hello, node, "HELLO", "2", NULL);
    if (node->owner->settings->url->database) {
        g_autofree char *database = g_strdup_printf("%u", node->owner->settings->url->database);
        rn_redis_link_ask(node->link, take_selected, node, "SELECT", database, NULL);
    }
    if (!node->skips_hello)
        rn_redis_link_ask(node->link, take_info, node, "INFO", "memory", NULL);
    ask_time(node, take_first_time);
}

static void follow_silence(void *context)
{
    rn_redis_node *node = context;
    if (!node->has_loaded)
        return;
    if (rn_redis_link_is_silent(node->link))
        go_down(node, "it does not answer");
    else if (!node->loading_count)
        go_up(node);
}

/* A proxy may hang up on a command that it does not know, so every other attempt then goes without
 * HELLO and INFO. A Redis that is dying hangs up too, as does a relay in front of a dead one. So a
 * proxy is suspected only of a server that has never answered, and has hung up on both forms. */
static void follow_failure(void *context, const char *reason)
{
    rn_redis_node *node = context;
    bool has_hung_up = node->is_greeting && g_str_equal(reason, RN_HUNG_UP);
    node->hang_up_count = has_hung_up ? node->hang_up_count + 1 : 0;
    node->skips_hello = has_hung_up && !node->skips_hello;
    if (node->hang_up_count > 1 && !node->has_ever_greeted)
        reason = RN_HUNG_UP " at the first commands; if Redis is running, a proxy must pass on "
                            "TIME and SCRIPT LOAD, which twemproxy does not";
    rn_redis_node_fail(node, reason);
}

static void attempt(uv_timer_t *timer)
{
    static const rn_redis_link_events events = {
        .opened = greet, .silence_changed = follow_silence, .failed = follow_failure};
    rn_redis_node *node = (rn_redis_node *)timer;
    const rn_redis_settings *settings = node->owner->settings;
    node->attempted_ms = uv_now(timer->loop);
    node->link = rn_redis_link_open(settings, &node->address, &settings->url->login, &events, node);
}

/* The back-off counts from the start of an attempt, so a connection that lasted is made again at
 * once. */
static void attempt_later(rn_redis_node *node)
{
    uint64_t lasted_ms = uv_now(node->timer.loop) - node->attempted_ms;
    node->backoff_ms = lasted_ms >= LAST_BACKOFF_MS
                           ? FIRST_BACKOFF_MS
                           : CLAMP(node->backoff_ms * 2, FIRST_BACKOFF_MS, LAST_BACKOFF_MS);
    uint64_t gap_ms = (uint64_t)((double)node->backoff_ms * g_random_double_range(0.5, 1));
    uv_timer_start(&node->timer, attempt, gap_ms - MIN(gap_ms, lasted_ms), 0);
}

rn_redis_node *rn_redis_node_new(rn_node_owner *owner, const char *host, unsigned port)
{
    rn_redis_node *node = g_new0(rn_redis_node, 1);
    node->owner = owner;
    node->round_trip_us = INT64_MAX;
    node->address = (rn_redis_address){.host = g_strdup(host), .port = port};
    node->name = rn_redis_address_text(&node->address);
    uv_timer_init(owner->settings->loop, &node->timer);
    uv_timer_start(&node->timer, attempt, 0, 0);
    return node;
}

static void free_closed(uv_handle_t *timer)
{
    rn_redis_node *node = (rn_redis_node *)timer;
    g_free(node->address.host);
    g_free(node->name);
    g_free(node->complaint);
    g_free(node);
}

void rn_redis_node_free(rn_redis_node *node)
{
    if (node->link)
        rn_redis_link_close(g_steal_pointer(&node->link));
    uv_close((uv_handle_t *)&node->timer, free_closed);
}

void rn_redis_node_fail(rn_redis_node *node, const char *reason)
{
    node->has_loaded = node->is_greeting = false;
    node->loading_count = 0;
    rn_redis_link_close(g_steal_pointer(&node->link));
    attempt_later(node);
    go_down(node, reason);
}

void rn_redis_node_reload_scripts(rn_redis_node *node)
{
    if (node->loading_count)
        return;
    load_scripts(node);
    set_state(node, RN_NODE_PREPARING);
}
