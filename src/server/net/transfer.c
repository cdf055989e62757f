#include "server/net/transfer.h"

#include "server/net/parcel.h"
#include "util/io/tls.h"

#include <string.h>
#include <unistd.h>

net_transfer *net_transfer_new(void)
{
    net_transfer *transfer = g_new(net_transfer, 1);
    *transfer = (net_transfer){.fd = -1,
                               .luggage = {.state = g_variant_dict_new(NULL),
                                           .input = g_string_new(NULL),
                                           .sealed = g_string_new(NULL)}};
    return transfer;
}

void net_transfer_free(net_transfer *transfer)
{
    if (transfer->fd >= 0)
        close(transfer->fd);
    g_variant_dict_unref(transfer->luggage.state);
    g_string_free(transfer->luggage.input, TRUE);
    g_string_free(transfer->luggage.sealed, TRUE);
    rn_tls_free(transfer->luggage.tls);
    g_free(transfer);
}

static GVariant *bytes_value(const void *bytes, size_t size)
{
    return g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, bytes, size, 1);
}

bool net_transfer_send(int channel, const net_transfer *transfer)
{
    const net_luggage *luggage = &transfer->luggage;
    GVariant *value = g_variant_new("(ub@ay@ay@a{sv})", transfer->listener, transfer->is_relayed,
                                    bytes_value(&transfer->peer, sizeof transfer->peer),
                                    bytes_value(luggage->input->str, luggage->input->len),
                                    g_variant_dict_end(luggage->state));
    return net_parcel_send(channel, value, &transfer->fd, 1);
}

net_transfer *net_transfer_receive(int channel)
{
    g_auto(net_parcel) parcel = {0};
    if (!net_parcel_receive(channel, "(ubayaya{sv})", &parcel))
        return NULL;
    net_transfer *transfer = net_transfer_new();
    transfer->fd = net_parcel_take_fd(&parcel, 0);
    gboolean is_relayed;
    g_autoptr(GVariant) peer = NULL;
    g_autoptr(GVariant) input = NULL;
    g_autoptr(GVariant) state = NULL;
    g_variant_get(parcel.value, "(ub@ay@ay@a{sv})", &transfer->listener, &is_relayed, &peer, &input,
                  &state);
    transfer->is_relayed = is_relayed;
    if (g_variant_get_size(peer) == sizeof transfer->peer)
        g_variant_store(peer, &transfer->peer);
    g_string_append_len(transfer->luggage.input, g_variant_get_data(input),
                        (gssize)g_variant_get_size(input));
    g_variant_dict_unref(transfer->luggage.state);
    transfer->luggage.state = g_variant_dict_new(state);
    return transfer;
}
