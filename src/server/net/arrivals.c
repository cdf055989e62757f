#include "server/net/arrivals.h"

#define ARRIVALS_PER_TURN 64

struct net_arrivals {
    uv_poll_t poll;
    net_loop *loop;
    int channel;
    net_find_service_fn *find;
    void *context;
};

static void on_readable(uv_poll_t *poll, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED)
{
    net_arrivals *self = poll->data;
    net_transfer *transfer;
    for (int i = 0; i < ARRIVALS_PER_TURN && (transfer = net_transfer_receive(self->channel));
         i++) {
        const net_service *service = self->find(self->context, transfer);
        if (service)
            net_connection_adopt(service, transfer, self->loop);
        else
            net_transfer_free(transfer);
    }
}

net_arrivals *net_arrivals_new(net_loop *loop, int channel, net_find_service_fn *find,
                               void *context)
{
    net_arrivals *self = g_new(net_arrivals, 1);
    *self = (net_arrivals){.loop = loop, .channel = channel, .find = find, .context = context};
    uv_poll_init_socket(&loop->uv, &self->poll, channel);
    self->poll.data = self;
    uv_poll_start(&self->poll, UV_READABLE, on_readable);
    return self;
}

static void on_closed(uv_handle_t *poll)
{
    g_free(poll->data);
}

void net_arrivals_close(net_arrivals *arrivals)
{
    uv_close((uv_handle_t *)&arrivals->poll, on_closed);
}
