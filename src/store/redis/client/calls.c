#include "store/redis/client/calls.h"

#include "store/redis/client/alarm.h"

enum {
    MOST_FLIGHTS = 1 << 18,
    MOST_SPARE = 4096,
    MOST_HOPS = 4, /* between pauses */
    PAUSE_MS = 2,
    COMPLAINT_GAP_MS = 1000,
    COMPLAINT_MEMORY_MS = 60000
};

/* The client's side of a call. It outlives a call that times out, to take the late reply. */
typedef struct flight {
    rn_calls *owner;
    rn_redis_call *call; /* NULL once that has ended */
    uint64_t number;
    unsigned slot, hop_count;
    rn_redis_node *node; /* where it was sent, or where ASK says to send it */
    bool is_asking;
    GQueue *queue; /* that holds `link`; NULL while a reply is awaited */
    GList link;
} flight;

struct rn_calls {
    uv_idle_t reporter; /* first, as libuv hands back this pointer */
    const rn_redis_settings *settings;
    rn_topology *topology; /* NULL once closing */
    uint64_t flight_count;
    GQueue waiting, paused, spare; /* of flights, the first two by number */
    GQueue running;                /* of calls by deadline, whose links point to their flights */
    GQueue failed;                 /* of calls, whose links point to themselves */
    rn_alarm *deadline_alarm, *pause_alarm;
    GString *arguments;

    char *complaint;
    uint64_t complained_ms, refused_ms;
};

static void report_failures(uv_idle_t *reporter)
{
    rn_calls *calls = (rn_calls *)reporter;
    uv_idle_stop(reporter);
    for (unsigned left = calls->failed.length; left && calls->failed.head; left--) {
        rn_redis_call *call = g_queue_pop_head_link(&calls->failed)->data;
        call->done(call, &(rn_redis_reply){.failure = call->failure});
    }
}

/* `failure` is static. */
static void fail_call(rn_calls *calls, rn_redis_call *call, const char *failure)
{
    call->failure = failure;
    call->link = (GList){.data = call};
    g_queue_push_tail_link(&calls->failed, &call->link);
    uv_idle_start(&calls->reporter, report_failures);
}

static rn_redis_call *detach(flight *sent)
{
    g_queue_unlink(&sent->owner->running, &sent->call->link);
    return g_steal_pointer(&sent->call);
}

static void recycle(flight *over)
{
    if (over->owner->spare.length < MOST_SPARE)
        g_queue_push_head_link(&over->owner->spare, &over->link);
    else
        g_free(over);
}

static void fail(flight *over, const char *failure)
{
    if (over->call)
        fail_call(over->owner, detach(over), failure);
    recycle(over);
}

static void hold(flight *held, GQueue *queue)
{
    GList *before = queue->tail;
    while (before && ((flight *)before->data)->number > held->number)
        before = before->prev;
    g_queue_insert_after_link(queue, before, &held->link);
    held->queue = queue;
}

static void take_reply(void *context, const redisReply *reply);

static void send_to(flight *sent, rn_redis_node *node, uint64_t now_ns)
{
    rn_calls *calls = sent->owner;
    rn_redis_call *call = sent->call;
    size_t count = call->write(call, (int64_t)(now_ns / 1000) + node->clock.offset_us,
                               (int64_t)(call->deadline_ns / 1000) + node->clock.offset_us,
                               g_string_truncate(calls->arguments, 0));
    char start[96];
    g_snprintf(start, sizeof start, "*%zu\r\n$7\r\nEVALSHA\r\n$40\r\n%s\r\n", count + 2,
               calls->settings->digests[call->script]);
    if (sent->is_asking)
        rn_redis_link_ask(node->link, NULL, NULL, "ASKING", NULL);
    GString *out = g_string_append(rn_redis_link_begin(node->link, take_reply, sent), start);
    g_string_append_len(out, calls->arguments->str, (gssize)calls->arguments->len);
    sent->node = node;
}

static void dispatch(flight *next)
{
    rn_calls *calls = next->owner;
    rn_redis_node *node =
        next->is_asking ? next->node : rn_topology_route(calls->topology, next->slot);
    uint64_t now_ns = uv_hrtime();
    next->queue = NULL;
    if (now_ns >= next->call->deadline_ns)
        fail(next, "the time was up before Redis could be asked");
    else if (node ? node->state == RN_NODE_PREPARING : !rn_topology_has_settled(calls->topology))
        hold(next, &calls->waiting);
    else if (!node || node->state == RN_NODE_DOWN)
        fail(next, "Redis is unavailable");
    else if (rn_redis_link_is_full(node->link))
        fail(next, "too many calls are waiting for Redis");
    else
        send_to(next, node, now_ns);
}

static void dispatch_all(GQueue *queue)
{
    GQueue taken = *queue;
    g_queue_init(queue);
    while (taken.head)
        dispatch(g_queue_pop_head_link(&taken)->data);
}

static void end_pause(void *context, uint64_t judged_ns G_GNUC_UNUSED)
{
    dispatch_all(&((rn_calls *)context)->paused);
}

/* For when the nodes of a Cluster need a moment to agree. */
static void pause_flight(flight *bounced)
{
    bounced->hop_count = 0;
    bounced->is_asking = false;
    hold(bounced, &bounced->owner->paused);
    rn_alarm_ring_by(bounced->owner->pause_alarm, uv_hrtime() + PAUSE_MS * RN_NS_PER_MS);
}

/* Only for a call of which Redis has said that it did not run. */
static void retry(flight *bounced, bool after_pause)
{
    if (!bounced->call)
        recycle(bounced);
    else if (after_pause || ++bounced->hop_count > MOST_HOPS)
        pause_flight(bounced);
    else
        dispatch(bounced);
}

static void complain(rn_calls *calls, const rn_redis_node *node, const char *error)
{
    uint64_t now_ms = uv_now(calls->settings->loop);
    bool is_news = g_strcmp0(error, calls->complaint) != 0 ||
                   now_ms >= calls->refused_ms + COMPLAINT_MEMORY_MS;
    calls->refused_ms = now_ms;
    if (!is_news || now_ms < calls->complained_ms + COMPLAINT_GAP_MS)
        return;
    calls->complained_ms = now_ms;
    g_free(calls->complaint);
    calls->complaint = g_strdup(error);
    rn_redis_log(calls->settings, true, "Redis at %s refused a call: %s", node->name, error);
}

/* Whether it means that the server is of no use for now. A new connection looks its name up again,
 * which is how a managed Redis points to its new master. */
static bool rules_out_server(const redisReply *error)
{
    return rn_reply_has_code(error, "LOADING") || rn_reply_has_code(error, "BUSY") ||
           rn_reply_has_code(error, "MASTERDOWN") || rn_reply_has_code(error, "NOAUTH") ||
           rn_reply_has_code(error, "READONLY") ||
           strstr(error->str, "-READONLY "); /* as Redis 6 wraps it */
}

static bool follow_redirection(flight *sent, const redisReply *error)
{
    bool is_ask = rn_reply_has_code(error, "ASK");
    if (!is_ask && !rn_reply_has_code(error, "MOVED"))
        return false;
    rn_redis_node *target =
        rn_topology_redirect(sent->owner->topology, sent->node, error, &sent->slot);
    if (!target)
        return false;
    sent->node = target;
    sent->is_asking = is_ask;
    retry(sent, false);
    return true;
}

static void take_error(flight *sent, const redisReply *error)
{
    rn_calls *calls = sent->owner;
    rn_redis_node *node = sent->node;
    if (rn_reply_has_code(error, "NOSCRIPT")) {
        rn_redis_node_reload_scripts(node);
        retry(sent, false);
    } else if (rn_reply_has_code(error, "TRYAGAIN")) {
        retry(sent, true);
    } else if (rules_out_server(error)) {
        fail(sent, "Redis is unavailable");
        rn_redis_node_fail(node, error->str);
    } else if (!follow_redirection(sent, error)) {
        if (rn_reply_has_code(error, "CLUSTERDOWN"))
            rn_topology_doubt(calls->topology);
        complain(calls, node, error->str);
        fail(sent, "Redis refused the call");
    }
}

static void take_reply(void *context, const redisReply *reply)
{
    flight *sent = context;
    if (reply && reply->type == REDIS_REPLY_ERROR) {
        take_error(sent, reply);
    } else if (!reply || !sent->call) {
        fail(sent, "the connection to Redis was lost");
    } else {
        rn_redis_call *call = detach(sent);
        recycle(sent);
        call->done(call, &(rn_redis_reply){.text = {rn_reply_text(reply), (size_t)reply->len},
                                           .integer = reply->integer});
    }
}

static uint64_t deadline_of(const GList *running)
{
    return ((flight *)running->data)->call->deadline_ns;
}

static void expire(void *context, uint64_t judged_ns)
{
    rn_calls *calls = context;
    while (calls->running.head && deadline_of(calls->running.head) <= judged_ns) {
        flight *late = calls->running.head->data;
        fail_call(calls, detach(late), "Redis did not answer in time");
        if (late->queue) {
            g_queue_unlink(late->queue, &late->link);
            recycle(late);
        }
    }
    if (calls->running.head)
        rn_alarm_ring_by(calls->deadline_alarm, deadline_of(calls->running.head));
}

rn_calls *rn_calls_new(const rn_redis_settings *settings, rn_topology *topology)
{
    rn_calls *calls = g_new(rn_calls, 1);
    *calls = (rn_calls){.settings = settings,
                        .topology = topology,
                        .deadline_alarm = rn_alarm_new(settings->loop, expire, calls),
                        .pause_alarm = rn_alarm_new(settings->loop, end_pause, calls),
                        .arguments = g_string_new(NULL)};
    uv_idle_init(settings->loop, &calls->reporter);
    return calls;
}

static void free_closed(uv_handle_t *reporter)
{
    rn_calls *calls = (rn_calls *)reporter;
    while (calls->spare.head)
        g_free(g_queue_pop_head_link(&calls->spare)->data);
    g_string_free(calls->arguments, true);
    g_free(calls->complaint);
    g_free(calls);
}

void rn_calls_free(rn_calls *calls)
{
    calls->topology = NULL;
    expire(calls, UINT64_MAX);
    while (calls->failed.head)
        report_failures(&calls->reporter);
    rn_alarm_free(calls->deadline_alarm);
    rn_alarm_free(calls->pause_alarm);
    uv_close((uv_handle_t *)&calls->reporter, free_closed);
}

void rn_calls_add(rn_calls *calls, rn_redis_call *call)
{
    if (!calls->topology || calls->running.length == MOST_FLIGHTS) {
        fail_call(calls, call, "the Redis client takes no more calls");
        return;
    }
    flight *added =
        calls->spare.head ? g_queue_pop_head_link(&calls->spare)->data : g_new(flight, 1);
    *added = (flight){.owner = calls,
                      .call = call,
                      .number = calls->flight_count++,
                      .slot = call->slot,
                      .link.data = added};
    GList *before = calls->running.tail;
    while (before && deadline_of(before) > call->deadline_ns)
        before = before->prev;
    call->link = (GList){.data = added};
    g_queue_insert_after_link(&calls->running, before, &call->link);
    rn_alarm_ring_by(calls->deadline_alarm, call->deadline_ns);
    dispatch(added);
}

void rn_calls_resume(rn_calls *calls)
{
    dispatch_all(&calls->waiting);
}
