/* ration pause: stops all who share a key, as when a vendor asks for that. */
#include "tools/cli/commands.h"
#include "tools/cli/decision_client.h"
#include "tools/cli/form.h"

/* A script would otherwise take a wrong attribute for a pause. */
static int print_outcome(const decision_client *client)
{
    bool has_rules = json_array_size(json_object_get(client->answer, "rules")) > 0;
    if (has_rules || client->json)
        decision_client_print(client, stdout, "done", "not done");
    else
        puts("not done: none of those rules applies to these attributes");
    return has_rules ? EXIT_YES : EXIT_NO;
}

int pause_command(int argc, char **argv)
{
    g_auto(decision_client) client = decision_client_new();
    const char *rules = NULL, *duration = NULL;
    const cli_flag flags[] = {
        {"rules", "The rules whose key to pause", .value = &rules, .value_name = "A,B"},
        {"duration", "Seconds, a duration such as 1min, or an HTTP date", .value = &duration,
         .value_name = "TIME"},
        DECISION_CLIENT_FLAGS(client),
        {0},
    };
    const cli_syntax syntax = {
        .name = "pause",
        .arguments = "[NAME=VALUE ...]",
        .about = "Denies the key of these attributes for a while, as a vendor's Retry-After asks.\n"
                 "Exits 0 when done; 1 if none of the rules applies; 2 on an error.",
        .example = "ration pause --rules vendor --duration \"$retry_after\" model=large",
        .flags = flags,
    };
    cli_line line;
    if (!decision_client_parse(&client, &syntax, argc, argv, &line))
        return line.exit_code;
    if (!rules || !duration)
        return options_error(&syntax, "give --rules and --duration");

    g_autofree char *pairs = form_from_line(&syntax, &line, NULL, rules);
    if (!pairs)
        return EXIT_USAGE;
    g_autoptr(GString) form = g_string_new(pairs);
    form_add_pair(form, "duration", duration);
    return decision_client_ask(&client, "pause", form->str) ? print_outcome(&client) : EXIT_USAGE;
}
