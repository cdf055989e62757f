#include "server/resp/commands.h"

#define NAME(literal)                                                                              \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }
#define ANY SIZE_MAX
#define PAIRS "[name value ...]"

/* The busiest come first. */
const resp_command resp_commands[] = {
    {NAME("CL.THROTTLE"), "key max_burst count period [quantity]", 4, 5, resp_throttle,
     "Take from a token bucket, as redis-cell does", .flags = RESP_ONE_KEY},
    {NAME("RATION.TAKE"),
     "key limit [ALGORITHM name] [BURST count] [COST count] [FALLBACK answer|error]", 2, 10,
     resp_take, "Check a key against a limit such as 100/min", .flags = RESP_ONE_KEY},
    {NAME("RATION.CHECK"), PAIRS, 0, ANY, resp_decide,
     "Decide by the policy, and charge if allowed", .op = RATION_CHECK},
    {NAME("RATION.PEEK"), PAIRS, 0, ANY, resp_decide, "Say whether a check would be allowed",
     .op = RATION_PEEK},
    {NAME("RATION.CHARGE"), PAIRS, 0, ANY, resp_decide, "Record a cost known afterwards",
     .op = RATION_CHARGE},
    {NAME("RATION.REFUND"), PAIRS, 0, ANY, resp_decide, "Give back up to the cost",
     .op = RATION_REFUND},
    {NAME("RATION.RESET"), "rules names " PAIRS, 0, ANY, resp_decide,
     "Forget a key of the policy, and its block", .op = RATION_RESET},
    {NAME("RATION.RELEASE"), "ticket text " PAIRS, 0, ANY, resp_decide,
     "Free the slots of a ticket", .op = RATION_RELEASE},
    {NAME("RATION.SETTLE"), "ticket text [cost count] " PAIRS, 0, ANY, resp_decide,
     "Give the true cost of a ticket, and free its slots", .op = RATION_SETTLE},
    {NAME("RATION.RENEW"), "ticket text " PAIRS, 0, ANY, resp_decide,
     "Make a ticket good for hold_for from now", .op = RATION_RENEW},
    {NAME("RATION.PAUSE"), "rules names duration time " PAIRS, 0, ANY, resp_decide,
     "Deny a key of the policy for a while", .op = RATION_PAUSE},
    {NAME("RATION.REPORT"), PAIRS, 0, ANY, resp_decide, "Tell how a request went",
     .op = RATION_REPORT},
    {NAME("DEL"), "key [key ...]", 1, ANY, resp_del, "Forget keys of CL.THROTTLE",
     .flags = RESP_ALL_KEYS},
    {NAME("MULTI"), "", 0, 0, resp_multi, "Start to queue commands", .flags = RESP_NEVER_QUEUED},
    {NAME("EXEC"), "", 0, 0, resp_exec, "Run the queued commands in order, each on its own",
     .flags = RESP_NEVER_QUEUED},
    {NAME("DISCARD"), "", 0, 0, resp_discard, "Drop the queued commands",
     .flags = RESP_NEVER_QUEUED},
    {NAME("PING"), "[message]", 0, 1, resp_ping, .summary = "Test the connection"},
    {NAME("ECHO"), "message", 1, 1, resp_echo, .summary = "Get the message back"},
    {NAME("AUTH"), "[user] token", 1, 2, resp_auth, "Give the token", .flags = RESP_BEFORE_AUTH},
    {NAME("HELLO"), "[2|3 [AUTH user token] [SETNAME name]]", 0, 6, resp_hello,
     "Choose the version of the protocol", .flags = RESP_BEFORE_AUTH},
    {NAME("SELECT"), "database", 1, 1, resp_select,
     .summary = "Choose a set of keys for CL.THROTTLE, RATION.TAKE and DEL"},
    {NAME("CLIENT"), "ID|GETNAME|SETNAME|SETINFO|NO-EVICT|NO-TOUCH|TRACKING [argument ...]", 1, ANY,
     resp_client_command, .summary = "Name or describe the connection"},
    {NAME("RESET"), "", 0, 0, resp_reset, "Make the connection like a new one",
     .flags = RESP_BEFORE_AUTH | RESP_NEVER_QUEUED},
    {NAME("QUIT"), "", 0, ANY, resp_quit, "Close the connection",
     .flags = RESP_BEFORE_AUTH | RESP_NEVER_QUEUED},
    {NAME("INFO"), "[section ...]", 0, ANY, resp_info, .summary = "Describe the server"},
    {NAME("COMMAND"), "[COUNT|LIST|INFO [name ...]|DOCS [name ...]]", 0, 65, resp_command_command,
     .summary = "Describe commands"},
    {NAME("CONFIG"), "GET pattern [pattern ...]", 2, 17, resp_config,
     .summary = "Get the settings that Redis clients ask for"},
    {NAME("CLUSTER"), "subcommand", 1, ANY, resp_cluster,
     .summary = "Learn that this is no cluster"},
};

const size_t resp_command_count = G_N_ELEMENTS(resp_commands);

static inline bool is_named(const resp_command *command, ration_text name)
{
    if (name.size != command->name.size)
        return false;
    if (memcmp(name.data, command->name.data, name.size) == 0)
        return true;
    for (size_t i = 0; i < name.size; i++) {
        char wanted = command->name.data[i];
        if (name.data[i] != wanted && (wanted == '.' || name.data[i] != wanted - 'A' + 'a'))
            return false;
    }
    return true;
}

const resp_command *resp_find_command(ration_text name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(resp_commands); i++) {
        if (is_named(&resp_commands[i], name))
            return &resp_commands[i];
    }
    return NULL;
}

void resp_refuse_usage(resp_call *call)
{
    const resp_command *command = resp_find_command(call->context->frame.words[0]);
    resp_write_error(call->out, "ERR syntax error; use %s %s", command->name.data, command->usage);
}

/* Clients go by the first words of these errors, which are therefore Redis's. */
static bool admit(resp_call *call, const resp_command *command, ration_text name)
{
    if (!call->client->authenticated && !(command && command->flags & RESP_BEFORE_AUTH))
        return resp_write_error(call->out, RESP_NEEDS_AUTH);
    if (!command)
        return resp_write_error(call->out,
                                "ERR unknown command %s; Ration is a rate limiter, and COMMAND "
                                "LIST names what it serves",
                                rn_quote(name).text);
    if (call->argument_count < command->least_arguments ||
        call->argument_count > command->most_arguments)
        return resp_write_error(call->out, "ERR wrong number of arguments; use %s%s%s",
                                command->name.data, *command->usage ? " " : "", command->usage);
    return true;
}

void resp_serve(resp_call *call)
{
    const resp_frame *frame = &call->context->frame;
    const resp_command *command = resp_find_command(frame->words[0]);
    call->arguments = frame->words + 1;
    call->argument_count = frame->word_count - 1;
    if (!admit(call, command, frame->words[0])) {
        resp_transaction_spoil(call);
    } else if (call->client->transaction.is_open && !(command->flags & RESP_NEVER_QUEUED)) {
        resp_transaction_add(call, command);
    } else {
        call->op = command->op;
        command->serve(call);
    }
}
