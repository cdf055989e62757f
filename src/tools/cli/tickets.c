/* ration settle, renew and release: what a script does with the ticket of a check. */
#include "tools/cli/commands.h"
#include "tools/cli/decision_client.h"
#include "tools/cli/form.h"

typedef struct ticket_command {
    cli_syntax syntax; /* without its flags; the name is the operation's too */
    const char *done;
    bool has_cost;
} ticket_command;

/* The ticket is a flag's value, as it may begin with a dash. */
static int run(const ticket_command *command, int argc, char **argv)
{
    g_auto(decision_client) client = decision_client_new();
    const char *cost = NULL, *ticket = NULL, *rules = NULL;
    const cli_flag flags[] = {
        {"cost", "The true cost", .value = &cost, .value_name = "N"},
        {"ticket", "What the check gave", .value = &ticket, .value_name = "TICKET"},
        {"rules", "Only these of the ticket's rules", .value = &rules, .value_name = "A,B"},
        DECISION_CLIENT_FLAGS(client),
        {0},
    };
    cli_syntax syntax = command->syntax;
    syntax.flags = command->has_cost ? flags : flags + 1;
    cli_line line;
    if (!decision_client_parse(&client, &syntax, argc, argv, &line))
        return line.exit_code;
    if (!ticket || !*ticket)
        return options_error(&syntax, "give --ticket what \"ration check --print-ticket\" printed");

    g_autofree char *pairs = form_from_line(&syntax, &line, cost, rules);
    if (!pairs)
        return EXIT_USAGE;
    g_autoptr(GString) form = g_string_new(pairs);
    form_add_pair(form, "ticket", ticket);
    if (!decision_client_ask(&client, syntax.name, form->str))
        return EXIT_USAGE;
    return decision_client_print(&client, stdout, command->done, "expired");
}

int settle_command(int argc, char **argv)
{
    static const ticket_command settle = {
        {.name = "settle",
         .arguments = "[NAME=VALUE ...]",
         .about = "Replaces a check's estimate with the true cost, and frees its slots. Give\n"
                  "--cost, or the attribute from which a rule takes its cost. Exits 0 when done;\n"
                  "1 if the ticket is spent or has run out; 2 on an error.",
         .example = "ration settle --ticket \"$ticket\" --cost 1200"},
        .done = "settled",
        .has_cost = true};
    return run(&settle, argc, argv);
}

int renew_command(int argc, char **argv)
{
    static const ticket_command renew = {
        {.name = "renew",
         .arguments = "",
         .about = "Makes a ticket good for its rules' hold_for from now. Exits 0 when done; 1 if\n"
                  "the ticket is spent or has run out; 2 on an error.",
         .example = "ration renew --ticket \"$ticket\""},
        .done = "renewed"};
    return run(&renew, argc, argv);
}

int release_command(int argc, char **argv)
{
    static const ticket_command release = {
        {.name = "release",
         .arguments = "",
         .about = "Frees the concurrency slots of a ticket, if it still holds any. Exits 0 when\n"
                  "done, or 2 on an error.",
         .example = "ration release --ticket \"$ticket\""},
        .done = "released"};
    return run(&release, argc, argv);
}
