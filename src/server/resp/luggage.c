#include "server/resp/luggage.h"

void resp_client_pack(const resp_client *client, GVariantDict *state)
{
    g_variant_dict_insert(state, "client", "(msyyb)", client->name, client->version,
                          client->database, client->authenticated);
    const resp_transaction *transaction = &client->transaction;
    if (!transaction->is_open)
        return;
    const GString *commands = transaction->commands;
    g_variant_dict_insert(state, "transaction", "(ms@aytt)", transaction->abort_cause,
                          g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE,
                                                    commands ? commands->str : "",
                                                    commands ? commands->len : 0, 1),
                          (uint64_t)transaction->command_count, (uint64_t)transaction->item_count);
}

static void unpack_transaction(resp_transaction *transaction, GVariantDict *state)
{
    g_autofree char *abort_cause = NULL;
    g_autoptr(GVariant) commands = NULL;
    uint64_t command_count, item_count;
    if (!g_variant_dict_lookup(state, "transaction", "(ms@aytt)", &abort_cause, &commands,
                               &command_count, &item_count))
        return;
    *transaction =
        (resp_transaction){.is_open = true,
                           .abort_cause = g_intern_string(abort_cause),
                           .commands = g_string_new_len(g_variant_get_data(commands),
                                                        (gssize)g_variant_get_size(commands)),
                           .command_count = command_count,
                           .item_count = item_count,
                           .bulk.link.data = transaction};
}

void resp_client_unpack(resp_client *client, GVariantDict *state)
{
    uint8_t version;
    gboolean authenticated;
    if (!g_variant_dict_lookup(state, "client", "(msyyb)", &client->name, &version,
                               &client->database, &authenticated))
        return;
    client->version = (resp_version)version;
    client->authenticated = authenticated;
    unpack_transaction(&client->transaction, state);
}
