/* The table of commands, and their handlers. */
#ifndef RATION_SERVER_RESP_COMMANDS_H
#define RATION_SERVER_RESP_COMMANDS_H

#include "server/resp/memo.h"

#define RESP_NEEDS_AUTH "NOAUTH Authentication required. Give the token as the password."

enum {
    RESP_BEFORE_AUTH = 1,
    RESP_NEVER_QUEUED = 2, /* runs at once inside MULTI */
    RESP_ONE_KEY = 4,      /* its first argument is a key */
    RESP_ALL_KEYS = 8
};

typedef void resp_handler(resp_call *call);

typedef struct resp_command {
    ration_text name; /* in upper case, and terminated */
    const char *usage;
    size_t least_arguments;
    size_t most_arguments;
    resp_handler *serve;
    const char *summary;
    unsigned flags;
    ration_op op;
} resp_command;

extern const resp_command resp_commands[];
extern const size_t resp_command_count;

/* In any letter case. NULL if there is none. */
const resp_command *resp_find_command(ration_text name);

/* Serves the context's frame, which has words, with exactly one reply. */
void resp_serve(resp_call *call);

/* Says how the command that is being served is used. */
void resp_refuse_usage(resp_call *call);

/* handshake.c */
resp_handler resp_auth, resp_hello, resp_client_command, resp_select, resp_reset, resp_quit,
    resp_ping, resp_echo;

/* Makes a client that is zero, or in any state, like a new one with the same id. */
void resp_client_reset(resp_client *client, resp_context *context);

/* introspection.c */
resp_handler resp_info, resp_config, resp_cluster, resp_command_command;

/* transaction.c */
resp_handler resp_multi, resp_exec, resp_discard;
void resp_transaction_add(resp_call *call, const resp_command *command);
void resp_transaction_spoil(resp_call *call); /* after a refused command, if one is open */
void resp_transaction_end(resp_transaction *transaction, resp_context *context);

/* decisions.c */
resp_handler resp_decide;
void resp_defer_decision(resp_call *call);
void resp_write_decision(GString *out, resp_version version, const ration_decision *decision);

/* take.c and throttle.c */
resp_handler resp_take, resp_throttle, resp_del;

/* keys.c */
ration_key_reader resp_read_take_key, resp_read_throttle_key;
ration_key_checker resp_check_key;

#endif
