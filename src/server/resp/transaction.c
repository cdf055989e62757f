/* MULTI and EXEC, which some clients put around every pipeline. They give order, not isolation. */
#include "server/resp/commands.h"

void resp_transaction_end(resp_transaction *transaction, resp_context *context)
{
    net_budget_set(&context->bulky_transactions, &transaction->bulk, 0);
    if (transaction->commands)
        g_string_free(transaction->commands, TRUE);
    *transaction = (resp_transaction){0};
}

static void give_up(resp_transaction *transaction, resp_context *context, const char *cause)
{
    resp_transaction_end(transaction, context);
    *transaction = (resp_transaction){.is_open = true, .abort_cause = cause};
}

void resp_transaction_spoil(resp_call *call)
{
    if (call->client->transaction.is_open)
        give_up(&call->client->transaction, call->context, "an earlier command was refused");
}

void resp_multi(resp_call *call)
{
    resp_transaction *transaction = &call->client->transaction;
    if (transaction->is_open) {
        resp_write_error(call->out, "ERR MULTI cannot be nested; send EXEC or DISCARD first");
        return;
    }
    *transaction = (resp_transaction){
        .is_open = true, .commands = g_string_new(NULL), .bulk.link.data = transaction};
    resp_write_ok(call->out);
}

/* An open transaction has no timeout. When too much is stored, the oldest gives way. */
static void keep_to_budget(resp_transaction *transaction, resp_context *context)
{
    net_budget *budget = &context->bulky_transactions;
    if (transaction->commands->len > RESP_SMALL_TRANSACTION_SIZE)
        net_budget_set(budget, &transaction->bulk, transaction->commands->len);
    for (resp_transaction *oldest;
         (oldest = net_budget_overdrawer(budget, RESP_TRANSACTION_BUDGET));)
        give_up(oldest, context, "the server held too many large open transactions; send it again");
}

/* False if the transaction has become too long. */
static bool store(resp_transaction *transaction, const resp_call *call, const resp_command *command)
{
    resp_write_array(transaction->commands, 1 + call->argument_count);
    resp_write_bulk(transaction->commands, command->name);
    for (size_t i = 0; i < call->argument_count; i++)
        resp_write_bulk(transaction->commands, call->arguments[i]);
    transaction->command_count++;
    transaction->item_count += command->flags & RESP_ALL_KEYS ? call->argument_count : 1;
    return transaction->item_count <= MAX_BATCH_ITEMS &&
           transaction->commands->len <= RESP_MAX_COMMAND_SIZE;
}

void resp_transaction_add(resp_call *call, const resp_command *command)
{
    resp_transaction *transaction = &call->client->transaction;
    if (transaction->abort_cause) {
        text_append(call->out, "+QUEUED\r\n");
    } else if (store(transaction, call, command)) {
        keep_to_budget(transaction, call->context);
        text_append(call->out, "+QUEUED\r\n");
    } else {
        resp_transaction_spoil(call);
        resp_write_error(call->out,
                         "ERR a transaction may have at most %d commands or keys, and 1 MiB; "
                         "split it, or pipeline without MULTI",
                         MAX_BATCH_ITEMS);
    }
}

static void run(resp_call *call, ration_text commands)
{
    while (commands.size) {
        resp_parse(&(resp_parser){0}, &commands, true, &call->context->frame);
        resp_serve(call);
    }
}

void resp_exec(resp_call *call)
{
    resp_transaction *transaction = &call->client->transaction;
    if (!transaction->is_open) {
        resp_write_error(call->out, "ERR EXEC without MULTI");
    } else if (transaction->abort_cause) {
        resp_write_error(call->out, "EXECABORT nothing ran, as %s", transaction->abort_cause);
    } else {
        transaction->is_open = false;
        resp_write_array(call->out, transaction->command_count);
        run(call, text_of_buffer(transaction->commands));
    }
    resp_transaction_end(transaction, call->context);
}

void resp_discard(resp_call *call)
{
    if (call->client->transaction.is_open)
        resp_write_ok(call->out);
    else
        resp_write_error(call->out, "ERR DISCARD without MULTI");
    resp_transaction_end(&call->client->transaction, call->context);
}
