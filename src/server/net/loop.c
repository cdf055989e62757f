#include "server/net/loop.h"

#include "server/net/connection.h"

#define SWEEP_INTERVAL_MS 1000
#define DRAIN_SWEEP_INTERVAL_MS 100

void net_loop_sweep(net_loop *loop)
{
    uint64_t now_ms = uv_now(&loop->uv);
    for (GList *link = loop->connections.head; link; link = link->next)
        net_connection_expire(link->data, now_ms);
}

static void on_sweep(uv_timer_t *sweeper)
{
    net_loop_sweep(sweeper->data);
}

net_loop *net_loop_new(int *error)
{
    net_loop *loop = g_new0(net_loop, 1);
    *error = uv_loop_init(&loop->uv);
    if (*error) {
        g_free(loop);
        return NULL;
    }
    loop->output = g_string_new(NULL);
    rn_mailbox_init(&loop->mailbox, &loop->uv);
    uv_timer_init(&loop->uv, &loop->sweeper);
    loop->sweeper.data = loop;
    uv_timer_start(&loop->sweeper, on_sweep, SWEEP_INTERVAL_MS, SWEEP_INTERVAL_MS);
    uv_unref((uv_handle_t *)&loop->sweeper);
    return loop;
}

void net_loop_drain(net_loop *loop)
{
    loop->draining = true;
    loop->drain_began_ms = uv_now(&loop->uv);
    uv_timer_start(&loop->sweeper, on_sweep, DRAIN_SWEEP_INTERVAL_MS, DRAIN_SWEEP_INTERVAL_MS);
    uv_unref((uv_handle_t *)&loop->mailbox.wakeup);
    for (GList *link = loop->connections.head; link; link = link->next)
        net_connection_drain(link->data);
}

bool net_loop_send_away(net_loop *loop)
{
    bool are_gone = true;
    for (GList *link = loop->connections.head; link; link = link->next)
        are_gone &= net_connection_send_away(link->data);
    return are_gone;
}

void net_loop_hand_over(net_loop *loop, struct net_courier *courier)
{
    loop->courier = courier;
    for (GList *link = loop->connections.head; link; link = link->next)
        net_connection_hand_over(link->data);
}

void net_loop_drop_those_behind(net_loop *loop)
{
    for (GList *link = loop->connections.head; link; link = link->next)
        net_connection_drop_if_behind(link->data);
}

static void close_handle(uv_handle_t *handle, void *unused G_GNUC_UNUSED)
{
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void net_loop_free(net_loop *loop)
{
    uv_walk(&loop->uv, close_handle, NULL);
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    uv_loop_close(&loop->uv);
    g_string_free(loop->output, TRUE);
    g_free(loop);
}
