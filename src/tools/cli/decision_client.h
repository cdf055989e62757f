/* What the commands that ask a server for decisions share. */
#ifndef RATION_TOOLS_CLI_DECISION_CLIENT_H
#define RATION_TOOLS_CLI_DECISION_CLIENT_H

#include "tools/cli/options.h"
#include "tools/client/http.h"

#include <jansson.h>
#include <stdio.h>

typedef struct decision_client {
    const cli_syntax *syntax;
    http_server server;
    const char *token_path;
    bool json;

    /* The latest answer, as it came and as it was read. */
    GString *text;
    json_t *answer;
} decision_client;

/* Has the default server. */
decision_client decision_client_new(void);
void decision_client_clear(decision_client *client);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(decision_client, decision_client_clear)

/* Rows of a table of flags. */
// clang-format off
#define DECISION_CLIENT_SERVER_FLAG(server)                                                        \
    {"server", "A URL or unix:PATH", .value = &(server).url, .value_name = "URL",                  \
     .in_environment = true}
#define DECISION_CLIENT_CA_FLAG(server)                                                            \
    {"ca-file", "PEM authorities for https, in place of the system's",                             \
     .value = &(server).ca_path, .value_name = "FILE", .in_environment = true}
#define DECISION_CLIENT_FLAGS(client)                                                              \
    DECISION_CLIENT_SERVER_FLAG((client).server),                                                  \
    {"token", "The server's token", .value = &(client).server.token, .value_name = "TOKEN",        \
     .in_environment = true},                                                                      \
    {"token-file", "The same, from a file", .value = &(client).token_path, .value_name = "FILE",   \
     .in_environment = true},                                                                      \
    DECISION_CLIENT_CA_FLAG((client).server),                                                      \
    {"json", "Print the whole answer as JSON", .on = &(client).json}
// clang-format on

/* As options_parse, and then reads the token's file. */
bool decision_client_parse(decision_client *client, const cli_syntax *syntax, int argc, char **argv,
                           cli_line *line);

/* Replaces the answer with a decision, or says why there is none and returns false. */
bool decision_client_ask(decision_client *client, const char *operation, const char *form);

/* Prints the answer, as JSON or as a line that begins with one of the two words, and returns the
 * exit code. */
int decision_client_print(const decision_client *client, FILE *out, const char *yes,
                          const char *no);

#endif
