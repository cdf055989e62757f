#include "tools/cli/admin_text.h"
#include "tools/cli/commands.h"
#include "tools/cli/decision_client.h"
#include "tools/cli/form.h"

/* A long wait can end early, through a release, settlement, refund, reset or reload. */
#define PEEK_INTERVAL_SECONDS 1.0

typedef struct check_flags {
    const char *cost;
    const char *rules;
    const char *idempotency_key;
    bool wait;
    bool print_ticket;
} check_flags;

static bool is_allowed(const decision_client *client)
{
    return is_set(client->answer, "allowed");
}

static void sleep_seconds(double seconds)
{
    if (seconds > 0)
        g_usleep((gulong)(seconds * G_USEC_PER_SEC) + 1);
}

/* It peeks first, as a denied check may start a block. A fair rule starts none, and keeps a turn
 * only for those who check. */
static bool wait_for_turn(decision_client *client, const char *form)
{
    while (!is_allowed(client) && json_is_number(json_object_get(client->answer, "retry_after"))) {
        sleep_seconds(MIN(number_at(client->answer, "retry_after"), PEEK_INTERVAL_SECONDS));
        if (!decision_client_ask(client, "peek", form))
            return false;
        bool may_check = is_allowed(client) || is_set(client->answer, "fair");
        if (may_check && !decision_client_ask(client, "check", form))
            return false;
    }
    return true;
}

static int check(decision_client *client, const check_flags *flags, const char *form)
{
    if (!decision_client_ask(client, "check", form) ||
        (flags->wait && !wait_for_turn(client, form)))
        return EXIT_USAGE;
    sleep_seconds(number_at(client->answer, "delay"));
    if (!flags->print_ticket || !is_allowed(client))
        return decision_client_print(client, flags->print_ticket ? stderr : stdout, "allowed",
                                     "denied");
    if (*text_at(client->answer, "ticket"))
        print_safely(stdout, "%s", text_at(client->answer, "ticket"));
    return EXIT_YES;
}

int check_command(int argc, char **argv)
{
    g_auto(decision_client) client = decision_client_new();
    check_flags given = {0};
    const cli_flag flags[] = {
        {"cost", "Units to charge (default: 1)", .value = &given.cost, .value_name = "N"},
        {"rules", "Use only these of the matching rules", .value = &given.rules,
         .value_name = "A,B"},
        {"idempotency-key", "Charge once, however often it is run with this",
         .value = &given.idempotency_key, .value_name = "TEXT"},
        {"wait", "Sleep until allowed, unless no wait would help", .on = &given.wait},
        {"print-ticket", "Print only the ticket, to settle, renew or release",
         .on = &given.print_ticket},
        DECISION_CLIENT_FLAGS(client),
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
    if (!decision_client_parse(&client, &syntax, argc, argv, &line))
        return line.exit_code;
    if (given.print_ticket && client.json)
        return options_error(&syntax, "--print-ticket and --json both say what to print; give one");

    g_autofree char *pairs = form_from_line(&syntax, &line, given.cost, given.rules);
    if (!pairs)
        return EXIT_USAGE;
    g_autoptr(GString) form = g_string_new(pairs);
    form_add_pair(form, "idempotency_key", given.idempotency_key);
    return check(&client, &given, form->str);
}
