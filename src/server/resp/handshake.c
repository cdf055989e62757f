/* The commands that concern the connection itself. */
#include "server/resp/commands.h"

#include "server/request/access.h"

void resp_client_reset(resp_client *client, resp_context *context)
{
    g_free(client->name);
    resp_transaction_end(&client->transaction, context);
    *client = (resp_client){
        .id = client->id, .version = RESP2, .authenticated = !context->settings.token};
}

/* A wrong token leaves the connection as it was. */
static bool authenticate(resp_call *call, ration_text token)
{
    const char *wanted = call->context->settings.token;
    if (wanted && !access_token_is(wanted, token))
        return resp_write_error(call->out, "WRONGPASS the password is not the server's --token");
    call->client->authenticated = true;
    return true;
}

void resp_auth(resp_call *call)
{
    if (authenticate(call, call->arguments[call->argument_count - 1]))
        resp_write_ok(call->out);
}

static bool set_name(resp_call *call, ration_text name)
{
    for (size_t i = 0; i < name.size; i++) {
        if (!g_ascii_isgraph(name.data[i]))
            return resp_write_error(call->out,
                                    "ERR a client's name must be printable ASCII with no spaces");
    }
    g_free(call->client->name);
    call->client->name = name.size ? g_strndup(name.data, name.size) : NULL;
    return true;
}

/* In Redis's order, as some clients read the fields by position. */
static void write_greeting(GString *out, const resp_client *client)
{
    resp_write_map(out, client->version, 7);
    resp_write_pair(out, "server", "ration");
    resp_write_pair(out, "version", RESP_REDIS_VERSION);
    resp_write_string(out, "proto");
    resp_write_integer(out, client->version);
    resp_write_string(out, "id");
    resp_write_integer(out, client->id);
    resp_write_pair(out, "mode", "standalone");
    resp_write_pair(out, "role", "master");
    resp_write_string(out, "modules");
    resp_write_array(out, 0);
}

static bool apply_hello_options(resp_call *call)
{
    const ration_text *token = NULL;
    const ration_text *name = NULL;
    for (size_t i = 1; i < call->argument_count; i++) {
        if (resp_is_word(call, i, "AUTH") && i + 2 < call->argument_count) {
            i += 2;
            token = &call->arguments[i];
        } else if (resp_is_word(call, i, "SETNAME") && i + 1 < call->argument_count) {
            name = &call->arguments[++i];
        } else {
            resp_refuse_usage(call);
            return false;
        }
    }
    if (token && !authenticate(call, *token))
        return false;
    if (!call->client->authenticated)
        return resp_write_error(call->out, RESP_NEEDS_AUTH);
    return !name || set_name(call, *name);
}

void resp_hello(resp_call *call)
{
    int64_t version = call->client->version;
    if (call->argument_count && (!resp_read_integer(call->arguments[0], &version) ||
                                 (version != RESP2 && version != RESP3))) {
        resp_write_error(call->out, "NOPROTO unsupported protocol version; use 2 or 3");
    } else if (apply_hello_options(call)) {
        call->client->version = (resp_version)version;
        write_greeting(call->out, call->client);
    }
}

/* These ask for nothing that Ration would otherwise do: it evicts no client and has no values. */
static bool is_moot(const resp_call *call)
{
    static const char *const subcommands[] = {"SETINFO", "NO-EVICT", "NO-TOUCH", "TRACKING"};
    for (size_t i = 0; i < G_N_ELEMENTS(subcommands); i++) {
        if (resp_is_word(call, 0, subcommands[i]))
            return call->argument_count > 1;
    }
    return false;
}

void resp_client_command(resp_call *call)
{
    if (call->argument_count == 1 && resp_is_word(call, 0, "ID")) {
        resp_write_integer(call->out, call->client->id);
    } else if (call->argument_count == 1 && resp_is_word(call, 0, "GETNAME")) {
        resp_write_optional(call->out, call->client->version, call->client->name);
    } else if (call->argument_count == 2 && resp_is_word(call, 0, "SETNAME")) {
        if (set_name(call, call->arguments[1]))
            resp_write_ok(call->out);
    } else if (is_moot(call)) {
        resp_write_ok(call->out);
    } else {
        resp_refuse_usage(call);
    }
}

void resp_select(resp_call *call)
{
    int64_t database;
    if (!resp_read_integer(call->arguments[0], &database) || database < 0 ||
        database >= RESP_DATABASES) {
        resp_write_error(call->out, "ERR DB index is out of range; use 0 to %d",
                         RESP_DATABASES - 1);
        return;
    }
    call->client->database = (uint8_t)database;
    resp_write_ok(call->out);
}

void resp_reset(resp_call *call)
{
    resp_client_reset(call->client, call->context);
    text_append(call->out, "+RESET\r\n");
}

void resp_quit(resp_call *call)
{
    call->client->closing = true;
    resp_write_ok(call->out);
}

void resp_echo(resp_call *call)
{
    resp_write_bulk(call->out, call->arguments[0]);
}

void resp_ping(resp_call *call)
{
    if (call->argument_count)
        resp_echo(call);
    else
        text_append(call->out, "+PONG\r\n");
}
