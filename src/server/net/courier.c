#include "server/net/courier.h"

#include "server/net/loop.h"
#include "server/net/relay.h"

struct net_courier {
    net_loop *loop;
    int channel;
    GQueue relays;
    pthread_t thread;
    rn_task finish, drain;
    bool is_finishing;
    atomic_bool has_ended;
};

typedef struct errand {
    rn_task task;
    net_courier *courier;
    net_transfer *transfer;
} errand;

/* Leaves the transfer with the server's end of the relay in place of the client's socket. */
static bool start_relay(net_courier *courier, net_transfer *transfer)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    net_relay_start(&courier->loop->uv, &courier->relays, transfer->fd,
                    g_steal_pointer(&transfer->luggage.tls), transfer->luggage.sealed, ends[0]);
    transfer->fd = ends[1];
    transfer->is_relayed = true;
    return true;
}

/* The channel is full only while no process serves, and the relays then have nothing to carry. A
 * connection that cannot be sent is closed, between two requests. */
static void run_errand(void *context)
{
    g_autofree errand *due = context;
    if (!due->transfer->luggage.tls || start_relay(due->courier, due->transfer))
        net_transfer_send(due->courier->channel, due->transfer);
    net_transfer_free(due->transfer);
}

void net_courier_send(net_courier *courier, net_transfer *transfer)
{
    errand *due = g_new(errand, 1);
    *due = (errand){{.run = run_errand, .context = due}, courier, transfer};
    rn_mailbox_post(&courier->loop->mailbox, &due->task);
}

static void finish(void *courier)
{
    uv_unref((uv_handle_t *)&((net_courier *)courier)->loop->mailbox.wakeup);
}

static void drain(void *courier)
{
    for (GList *link = ((net_courier *)courier)->relays.head; link; link = link->next)
        net_relay_drain(link->data);
}

static void *run(void *context)
{
    net_courier *courier = context;
    uv_run(&courier->loop->uv, UV_RUN_DEFAULT);
    courier->has_ended = true;
    return NULL;
}

net_courier *net_courier_new(int channel, int *error)
{
    net_loop *loop = net_loop_new(error);
    if (!loop)
        return NULL;
    net_courier *courier = g_new(net_courier, 1);
    *courier = (net_courier){.loop = loop,
                             .channel = channel,
                             .finish = {.run = finish, .context = courier},
                             .drain = {.run = drain, .context = courier}};
    *error = uv_translate_sys_error(pthread_create(&courier->thread, NULL, run, courier));
    if (!*error)
        return courier;
    net_loop_free(loop);
    g_free(courier);
    return NULL;
}

void net_courier_finish(net_courier *courier)
{
    if (!courier->is_finishing)
        rn_mailbox_post(&courier->loop->mailbox, &courier->finish);
    courier->is_finishing = true;
}

bool net_courier_has_ended(net_courier *courier)
{
    return courier->has_ended;
}

void net_courier_free(net_courier *courier)
{
    rn_mailbox_post(&courier->loop->mailbox, &courier->drain);
    net_courier_finish(courier);
    pthread_join(courier->thread, NULL);
    net_loop_free(courier->loop);
    g_free(courier);
}
