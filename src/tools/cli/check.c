#include "tools/cli/admin_text.h"
#include "tools/cli/commands.h"
#include "tools/cli/form.h"
#include "tools/cli/options.h"
#include "tools/cli/secret.h"
#include "tools/client/http.h"

#include <jansson.h>
#include <stdio.h>

/* A long wait can end early, through a release, refund, reset or reload. */
#define PEEK_INTERVAL_SECONDS 1.0

typedef struct check_flags {
    http_server server;
    const char *token_path;
    const char *cost;
    const char *rules;
    const char *idempotency_key;
    bool wait;
    bool json;
} check_flags;

typedef struct answer {
    GString *text;
    json_t *fields;
} answer;

static void answer_clear(answer *self)
{
    if (self->text)
        g_string_free(self->text, TRUE);
    json_decref(self->fields);
    *self = (answer){0};
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(answer, answer_clear)

static const json_t *field(const answer *self, const char *name)
{
    return json_object_get(self->fields, name);
}

static bool is_allowed(const answer *self)
{
    return json_is_true(field(self, "allowed"));
}

/* Replaces `latest` with a decision, or says why there is none and returns false. */
static bool ask(const http_server *server, const char *path, const char *form, answer *latest)
{
    answer_clear(latest);
    http_answer reply;
    g_autoptr(GError) error = NULL;
    if (!http_client_post(server, path, form, &reply, &error)) {
        print_safely(stderr, "ration check: cannot ask %s: %s", server->url, error->message);
        return false;
    }
    *latest = (answer){reply.body, json_loadb(reply.body->str, reply.body->len, 0, NULL)};
    if (json_is_boolean(field(latest, "allowed")))
        return true;
    const char *detail = json_string_value(field(latest, "detail"));
    if (detail)
        print_safely(stderr, "ration check: %s", detail);
    else
        print_safely(stderr,
                     "ration check: %s gave status %d and no decision; is it a Ration server?",
                     server->url, reply.status);
    return false;
}

static void sleep_seconds(double seconds)
{
    if (seconds > 0)
        g_usleep((gulong)(seconds * G_USEC_PER_SEC) + 1);
}

/* Between checks it only peeks, as a denied check may start a block. */
static bool wait_for_turn(const http_server *server, const char *form, answer *latest)
{
    while (!is_allowed(latest) && json_is_number(field(latest, "retry_after"))) {
        double wait_seconds = json_number_value(field(latest, "retry_after"));
        sleep_seconds(MIN(wait_seconds, PEEK_INTERVAL_SECONDS));
        if (!ask(server, "/v1/peek", form, latest) ||
            (is_allowed(latest) && !ask(server, "/v1/check", form, latest)))
            return false;
    }
    return true;
}

static void print_answer(const answer *self)
{
    if (!is_allowed(self)) {
        g_autofree char *message = g_strchomp(g_strdup(text_at(self->fields, "message")));
        print_safely(stdout, "denied: %s", *message ? message : "no reason given");
        return;
    }
    g_autoptr(GString) line = g_string_new("allowed");
    if (json_is_integer(field(self, "remaining")))
        g_string_append_printf(line, ", %" JSON_INTEGER_FORMAT " remaining",
                               json_integer_value(field(self, "remaining")));
    if (json_is_true(field(self, "degraded")))
        g_string_append(line, ", degraded");
    if (json_is_true(field(self, "repeated")))
        g_string_append(line, ", repeated");
    if (json_is_string(field(self, "ticket")))
        g_string_append_printf(line, ", ticket %s", json_string_value(field(self, "ticket")));
    print_safely(stdout, "%s", line->str);
}

static int check(const check_flags *flags, const char *form)
{
    g_auto(answer) latest = {0};
    if (!ask(&flags->server, "/v1/check", form, &latest) ||
        (flags->wait && !wait_for_turn(&flags->server, form, &latest)))
        return EXIT_USAGE;
    sleep_seconds(json_number_value(field(&latest, "delay")));
    if (flags->json)
        puts(g_strchomp(latest.text->str));
    else
        print_answer(&latest);
    return is_allowed(&latest) ? EXIT_YES : EXIT_NO;
}

int check_command(int argc, char **argv)
{
    check_flags given = {.server.url = "http://127.0.0.1:7429"};
    const cli_flag flags[] = {
        {"server", "A URL or unix:PATH", .value = &given.server.url, .value_name = "URL",
         .in_environment = true},
        {"token", "The server's token", .value = &given.server.token, .value_name = "TOKEN",
         .in_environment = true},
        {"token-file", "The same, from a file", .value = &given.token_path, .value_name = "FILE",
         .in_environment = true},
        {"ca-file", "PEM authorities for https, in place of the system's",
         .value = &given.server.ca_path, .value_name = "FILE", .in_environment = true},
        {"cost", "Units to charge (default: 1)", .value = &given.cost, .value_name = "N"},
        {"rules", "Use only these of the matching rules", .value = &given.rules,
         .value_name = "A,B"},
        {"idempotency-key", "Charge once, however often it is run with this",
         .value = &given.idempotency_key, .value_name = "TEXT"},
        {"wait", "Sleep until allowed, unless no wait would help", .on = &given.wait},
        {"json", "Print the whole answer as JSON", .on = &given.json},
        {0},
    };
    const cli_syntax syntax = {
        .name = "check",
        .arguments = "NAME=VALUE ...",
        .about = "Asks a server whether a request with these attributes may go ahead. Exits 0 if\n"
                 "it is allowed, after sleeping any delay; 1 if it is denied; 2 on an error.",
        .example = "ration check --wait user=ann && ./send-report",
        .flags = flags,
    };
    cli_line line;
    if (!options_parse(&syntax, argc, argv, &line))
        return line.exit_code;
    if (!secret_read(&syntax, "token", given.token_path, &given.server.token))
        return EXIT_USAGE;

    g_autofree char *pairs = form_from_line(&syntax, &line, given.cost, given.rules);
    if (!pairs)
        return EXIT_USAGE;
    g_autoptr(GString) form = g_string_new(pairs);
    form_add_pair(form, "idempotency_key", given.idempotency_key);
    return check(&given, form->str);
}
