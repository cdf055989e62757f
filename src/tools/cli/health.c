/* ration health: a probe for supervisors, and for images that have no curl. */
#include "server/beacon.h"
#include "tools/cli/admin_text.h"
#include "tools/cli/commands.h"
#include "tools/cli/decision_client.h"
#include "tools/client/stream.h"
#include "tools/client/transfer.h"

#include <limits.h>

/* Each of these gets some reply without a token, from a thread that serves decisions. */
static const char *const greetings[LISTENER_COUNT] = {
    [LISTENER_RESP] = "*1\r\n$4\r\nPING\r\n",
    [LISTENER_GRPC] = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
};

static int report_silence(const http_server *server, const char *cause)
{
    print_safely(stdout, "no answer from %s: %s", server->url, cause);
    return EXIT_NO;
}

static int greet(const http_server *server, const char *greeting)
{
    g_autoptr(GError) error = NULL;
    client_stream *stream = client_stream_open(server, &error);
    const GString *reply = stream && client_stream_write(stream, greeting, &error)
                               ? client_stream_read(stream, &error)
                               : NULL;
    bool has_answered = reply && reply->len;
    g_clear_pointer(&stream, client_stream_free);
    if (!has_answered)
        return report_silence(server, error ? error->message : "it hung up");
    puts("alive");
    return EXIT_YES;
}

static int ask(const http_server *server, bool is_live_enough)
{
    const http_request request = {.method = "GET", .path = is_live_enough ? "/healthz" : "/readyz"};
    const char *word = is_live_enough ? "alive" : "ready";
    http_answer reply;
    g_autoptr(GError) error = NULL;
    if (!http_client_send(server, &request, &reply, &error))
        return report_silence(server, error->message);
    json_t *answer = json_loadb(reply.body->str, reply.body->len, 0, NULL);
    g_string_free(reply.body, TRUE);
    bool is_well = reply.status == 200 && g_str_equal(text_at(answer, "status"), "ok");
    if (is_well)
        puts(word);
    else if (*text_at(answer, "detail"))
        print_safely(stdout, "not %s: %s", word, text_at(answer, "detail"));
    else
        print_safely(stdout, "not %s: %s gave status %d and no report; is it a Ration server?",
                     word, server->url, reply.status);
    json_decref(answer);
    return is_well ? EXIT_YES : EXIT_NO;
}

static int ask_server(const cli_syntax *syntax, const http_server *server, bool is_live_enough)
{
    g_auto(client_transfer) trial = {0};
    g_autoptr(GError) error = NULL;
    return client_transfer_init(&trial, server, "", &error)
               ? ask(server, is_live_enough)
               : options_error(syntax, "%s", error->message);
}

/* The certificate is for a name that only the server's callers know. It needs no check, as the
 * process itself has named the socket, and nothing secret is sent. */
static int ask_process(const cli_syntax *syntax, const char *id, bool is_live_enough)
{
    size_t process;
    if (!options_read_number(syntax, "pid", id, 1, INT_MAX, "a process id", &process))
        return EXIT_USAGE;
    server_listener listener;
    g_autofree char *url = beacon_find((pid_t)process, &listener);
    if (!url) {
        printf("no answer: no server of this user listens in process %zu or below it\n", process);
        return EXIT_NO;
    }
    const http_server server = {.url = url, .takes_any_certificate = true};
    return greetings[listener] ? greet(&server, greetings[listener]) : ask(&server, is_live_enough);
}

int health_command(int argc, char **argv)
{
    http_server server = decision_client_new().server;
    const char *process = NULL;
    bool is_live_enough = false;
    const cli_flag flags[] = {
        {"live", "Ask only whether it answers, and not whether it is ready", .on = &is_live_enough},
        {"pid", "Ask the server in this process or below it, in place of --server",
         .value = &process, .value_name = "PID"},
        DECISION_CLIENT_SERVER_FLAG(server),
        DECISION_CLIENT_CA_FLAG(server),
        {0},
    };
    const cli_syntax syntax = {
        .name = "health",
        .arguments = "",
        .about = "Asks a server whether it is ready for requests. It needs no token.\n"
                 "With --pid it finds the server's address and TLS by itself.\n"
                 "Exits 0 if so; 1 if not, or if no answer comes; 2 on a mistake in the flags.",
        .example = "ration health --live --pid 1",
        .flags = flags,
    };
    cli_line line;
    if (!options_parse(&syntax, argc, argv, &line))
        return line.exit_code;
    if (line.argument_count)
        return options_error(&syntax, "this takes no argument; name a server with --server");
    return process ? ask_process(&syntax, process, is_live_enough)
                   : ask_server(&syntax, &server, is_live_enough);
}
