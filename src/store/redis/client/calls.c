/* A call waits in its node's lane until little enough is on its way there, for however long that
 * takes. Only silence fails it: its deadline starts when it is sent, and moves on with each byte
 * that the server sends.
 *
 * The script is told the first deadline, so a call that was given up does nothing if it arrives
 * after all. One that was only slow is then refused too, and is sent again. Calls behind a followed
 * one share its deadline, so that they are refused with it and the order holds. */
#include "store/redis/client/calls.h"

#include "store/redis/client/alarm.h"

enum {
    MOST_WORK_US = 20000,
    MOST_LATE = 16,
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
    unsigned slot, hop_count, late_count;
    rn_redis_node *node; /* where it was sent, or where ASK says to send it */
    unsigned work_us;
    uint64_t paused_ns; /* when it first was */
    bool is_asking, is_followed;
    bool is_timed; /* its call is among the running */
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

static uint64_t patience_of(const flight *some)
{
    return some->call->patience_ns ? some->call->patience_ns : some->owner->settings->timeout_ns;
}

static uint64_t deadline_of(const GList *running)
{
    return ((flight *)running->data)->call->deadline_ns;
}

static void stop_timing(flight *timed)
{
    if (timed->is_timed)
        g_queue_unlink(&timed->owner->running, &timed->call->link);
    timed->is_timed = false;
}

static void time_from(flight *timed, uint64_t start_ns)
{
    rn_calls *calls = timed->owner;
    rn_redis_call *call = timed->call;
    stop_timing(timed);
    timed->is_timed = true;
    call->deadline_ns = start_ns + patience_of(timed);
    GList *before = calls->running.tail;
    while (before && deadline_of(before) > call->deadline_ns)
        before = before->prev;
    call->link = (GList){.data = timed};
    g_queue_insert_after_link(&calls->running, before, &call->link);
    rn_alarm_ring_by(calls->deadline_alarm, call->deadline_ns);
}

static rn_redis_call *detach(flight *sent)
{
    stop_timing(sent);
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

static uint64_t number_of(const GList *held)
{
    return ((flight *)held->data)->number;
}

/* A new flight belongs at the end, and one that is sent again near the start. */
static void hold(flight *held, GQueue *queue)
{
    GList *after = queue->tail && number_of(queue->tail) > held->number ? queue->head : NULL;
    while (after && number_of(after) < held->number)
        after = after->next;
    g_queue_insert_before_link(queue, after, &held->link);
    held->queue = queue;
}

static void take_reply(void *context, const redisReply *reply);

static void send_to(flight *sent, rn_redis_node *node)
{
    rn_calls *calls = sent->owner;
    rn_redis_call *call = sent->call;
    rn_lane *lane = &node->lane;
    uint64_t now_ns = uv_hrtime();
    time_from(sent, now_ns);
    if (!lane->followed_count)
        lane->due_ns = call->deadline_ns;
    uint64_t due_ns = call->is_chore ? call->deadline_ns : MIN(call->deadline_ns, lane->due_ns);
    size_t count = call->write(call, (int64_t)(now_ns / 1000) + node->clock.offset_us,
                               (int64_t)(due_ns / 1000) + node->clock.offset_us,
                               g_string_truncate(calls->arguments, 0));
    lane->work_us += sent->work_us;
    lane->followed_count += sent->is_followed;
    char start[96];
    g_snprintf(start, sizeof start, "*%zu\r\n$7\r\nEVALSHA\r\n$40\r\n%s\r\n", count + 2,
               calls->settings->digests[call->script]);
    if (sent->is_asking)
        rn_redis_link_ask(node->link, NULL, NULL, "ASKING", NULL);
    GString *out = g_string_append(rn_redis_link_begin(node->link, take_reply, sent), start);
    g_string_append_len(out, calls->arguments->str, (gssize)calls->arguments->len);
    sent->node = node;
}

static bool is_ready(const rn_redis_node *node)
{
    return node && node->state == RN_NODE_UP && node->link;
}

/* Redis may run all that it has read before it answers, so that must take far less than the
 * timeout. A far server is sent more, to keep it busy. */
static bool has_room(const rn_calls *calls, const rn_redis_node *node)
{
    const rn_lane *lane = &node->lane;
    uint64_t timeout_ns = calls->settings->timeout_ns;
    uint64_t timeout_us = timeout_ns / 1000;
    uint64_t far_us = MIN(2 * (uint64_t)node->round_trip_us, timeout_us / 2);
    return lane->work_us <= MIN(timeout_us / 10, MOST_WORK_US) + far_us &&
           (!lane->followed_count || uv_hrtime() + timeout_ns / 2 < lane->due_ns);
}

static rn_redis_node *route(const flight *next)
{
    return next->is_asking ? next->node : rn_topology_route(next->owner->topology, next->slot);
}

static bool is_next(const flight *next, const rn_redis_node *node)
{
    const rn_lane *lane = &node->lane;
    return has_room(next->owner, node) &&
           (!lane->queued.head || number_of(lane->queued.head) > next->number);
}

static void dispatch(flight *next)
{
    rn_calls *calls = next->owner;
    rn_redis_node *node = route(next);
    next->queue = NULL;
    if (node ? node->state == RN_NODE_PREPARING : !rn_topology_has_settled(calls->topology)) {
        if (!next->is_timed)
            time_from(next, uv_hrtime());
        hold(next, &calls->waiting);
    } else if (!is_ready(node)) {
        fail(next, "Redis is unavailable");
    } else if (next->call->is_chore || is_next(next, node)) {
        send_to(next, node);
    } else {
        stop_timing(next);
        hold(next, &node->lane.queued);
    }
}

/* Afterwards the lane is empty, or awaits a reply. */
static void move_up(rn_calls *calls, rn_redis_node *node)
{
    rn_lane *lane = &node->lane;
    while (lane->queued.head && (!is_ready(node) || has_room(calls, node))) {
        flight *next = g_queue_pop_head_link(&lane->queued)->data;
        next->queue = NULL;
        if (is_ready(node) && route(next) == node)
            send_to(next, node);
        else
            dispatch(next);
    }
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
    bounced->paused_ns = bounced->paused_ns ? bounced->paused_ns : uv_hrtime();
    time_from(bounced, bounced->paused_ns);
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
    else if (bounced->paused_ns && uv_hrtime() >= bounced->paused_ns + patience_of(bounced))
        fail(bounced, "Redis did not take the call in time");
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

static void hand_back(flight *sent, const rn_redis_reply *reply)
{
    rn_redis_call *call = detach(sent);
    recycle(sent);
    call->done(call, reply);
}

static void take_error(flight *sent, const redisReply *error)
{
    rn_calls *calls = sent->owner;
    rn_redis_node *node = sent->node;
    if (rn_reply_has_code(error, "NOSCRIPT")) {
        rn_redis_node_reload_scripts(node);
        retry(sent, false);
    } else if (rn_reply_has_code(error, "TRYAGAIN")) {
        if (sent->call && sent->call->can_split)
            hand_back(sent, &(rn_redis_reply){"the slot is moving", .is_moving = true});
        else
            retry(sent, true);
    } else if (strstr(error->str, "CROSSSLOT") && sent->call) { /* some proxies put ERR first */
        rn_topology_note_shards(calls->topology);
        hand_back(sent, &(rn_redis_reply){"Redis refused keys of several slots in one call",
                                          .spans_slots = true});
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

static bool is_late_reply(const rn_calls *calls, const redisReply *reply)
{
    const char *late = calls->settings->options.late_reply;
    return late && reply->len == strlen(late) && g_str_equal(rn_reply_text(reply), late);
}

/* The server was slow, or this thread was, or the server's clock has stepped. */
static void send_again(flight *late)
{
    rn_redis_node_read_clock(late->node);
    late->node->lane.due_ns = 0; /* those behind it come back first */
    if (++late->late_count > MOST_LATE) {
        complain(late->owner, late->node, "it keeps arriving after its timeout");
        fail(late, "Redis did not get the call in time");
    } else {
        dispatch(late);
    }
}

static void take_reply(void *context, const redisReply *reply)
{
    flight *sent = context;
    rn_calls *calls = sent->owner;
    rn_redis_node *node = sent->node;
    node->lane.work_us -= sent->work_us;
    node->lane.followed_count -= sent->is_followed;
    if (reply && reply->type == REDIS_REPLY_ERROR) {
        take_error(sent, reply);
    } else if (!reply || !sent->call) {
        fail(sent, "the connection to Redis was lost");
    } else if (is_late_reply(calls, reply)) {
        send_again(sent);
    } else {
        hand_back(sent, &(rn_redis_reply){.text = {rn_reply_text(reply), (size_t)reply->len},
                                          .integer = reply->integer});
    }
    move_up(calls, node);
}

/* Since when the server that a flight waits for has been silent. */
static uint64_t quiet_since_ns(const flight *timed)
{
    const rn_calls *calls = timed->owner;
    if (!calls->topology || timed->queue == &calls->paused)
        return 0;
    const rn_redis_node *node = timed->queue ? route(timed) : timed->node;
    return node && node->link ? rn_redis_link_quiet_since_ns(node->link) : 0;
}

static void expire(void *context, uint64_t judged_ns)
{
    rn_calls *calls = context;
    while (calls->running.head && deadline_of(calls->running.head) <= judged_ns) {
        flight *late = calls->running.head->data;
        uint64_t since_ns = quiet_since_ns(late);
        if (since_ns && since_ns + patience_of(late) > judged_ns) {
            time_from(late, since_ns);
            continue;
        }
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
    if (!calls->topology) {
        fail_call(calls, call, "the Redis client takes no more calls");
        return;
    }
    flight *added =
        calls->spare.head ? g_queue_pop_head_link(&calls->spare)->data : g_new(flight, 1);
    *added = (flight){.owner = calls,
                      .call = call,
                      .number = calls->flight_count++,
                      .slot = call->slot,
                      .work_us = call->work_us,
                      .is_followed = call->is_followed,
                      .link.data = added};
    dispatch(added);
}

void rn_calls_resume(rn_calls *calls)
{
    dispatch_all(&calls->waiting);
    const GPtrArray *nodes = rn_topology_nodes(calls->topology);
    for (guint i = 0; i < nodes->len; i++)
        move_up(calls, nodes->pdata[i]);
}
