/* What the commands that ask an admin listener share. */
#ifndef RATION_TOOLS_CLI_ADMIN_CLIENT_H
#define RATION_TOOLS_CLI_ADMIN_CLIENT_H

#include "tools/cli/options.h"
#include "tools/client/http.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

typedef struct admin_client {
    const cli_syntax *syntax;
    http_server server;
    const char *token_path;
    bool json;
} admin_client;

/* Has the default server. */
admin_client admin_client_of(const cli_syntax *syntax);

/* Rows of a table of flags. */
// clang-format off
#define ADMIN_CLIENT_FLAGS(client)                                                                 \
    {"server", "The admin listener's URL or unix:PATH, or RATION_ADMIN_SERVER",                    \
     .value = &(client).server.url, .value_name = "URL"},                                          \
    {"admin-token", "The server's admin token", .value = &(client).server.token,                   \
     .value_name = "TOKEN", .in_environment = true},                                               \
    {"admin-token-file", "The same, from a file", .value = &(client).token_path,                   \
     .value_name = "FILE", .in_environment = true},                                                \
    {"ca-file", "PEM authorities for https, in place of the system's",                             \
     .value = &(client).server.ca_path, .value_name = "FILE", .in_environment = true},             \
    {"json", "Print the server's answer as JSON", .on = &(client).json}
// clang-format on

/* The server's answer, which must have the field `expected`. With --json it has been printed. NULL
 * after saying why there is none. */
json_t *admin_client_ask(admin_client *client, const http_request *request, const char *expected);

/* The same, but a 400 that has the field `spared` is given too, for the caller to word. */
json_t *admin_client_try(admin_client *client, const http_request *request, const char *expected,
                         const char *spared);

/* The cause in such a 400, without the place that it begins with. */
const char *admin_client_cause(const json_t *refusal);

/* Gets `target`, which ends in a query or its "?", and then each `next` page, while standard output
 * works. False after saying why a page is missing. */
bool admin_client_visit(admin_client *client, const char *target, const char *expected,
                        void (*visit)(void *context, const json_t *page), void *context);

#endif
