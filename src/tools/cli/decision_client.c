#include "tools/cli/decision_client.h"

#include "tools/cli/admin_text.h"
#include "tools/cli/commands.h"
#include "tools/cli/secret.h"

decision_client decision_client_new(void)
{
    return (decision_client){.server.url = "http://127.0.0.1:7429"};
}

void decision_client_clear(decision_client *client)
{
    if (client->text)
        g_string_free(g_steal_pointer(&client->text), TRUE);
    json_decref(g_steal_pointer(&client->answer));
}

bool decision_client_parse(decision_client *client, const cli_syntax *syntax, int argc, char **argv,
                           cli_line *line)
{
    client->syntax = syntax;
    return options_parse(syntax, argc, argv, line) &&
           secret_read(syntax, "token", client->token_path, &client->server.token);
}

bool decision_client_ask(decision_client *client, const char *operation, const char *form)
{
    decision_client_clear(client);
    const char *command = client->syntax->name, *url = client->server.url;
    g_autofree char *path = g_strconcat("/v1/", operation, NULL);
    http_answer reply;
    g_autoptr(GError) error = NULL;
    if (!http_client_post(&client->server, path, form, &reply, &error)) {
        print_safely(stderr, "ration %s: cannot ask %s: %s", command, url, error->message);
        return false;
    }
    client->text = reply.body;
    client->answer = json_loadb(reply.body->str, reply.body->len, 0, NULL);
    if (json_is_boolean(json_object_get(client->answer, "allowed")))
        return true;
    const char *detail = json_string_value(json_object_get(client->answer, "detail"));
    if (detail)
        print_safely(stderr, "ration %s: %s", command, detail);
    else
        print_safely(stderr, "ration %s: %s gave status %d and no decision; is it a Ration server?",
                     command, url, reply.status);
    return false;
}

static void print_yes(const json_t *answer, FILE *out, const char *word)
{
    g_autoptr(GString) line = g_string_new(word);
    const json_t *remaining = json_object_get(answer, "remaining");
    if (json_is_integer(remaining))
        g_string_append_printf(line, ", %" JSON_INTEGER_FORMAT " remaining",
                               json_integer_value(remaining));
    if (is_set(answer, "degraded"))
        g_string_append(line, ", degraded");
    if (is_set(answer, "repeated"))
        g_string_append(line, ", repeated");
    if (*text_at(answer, "ticket"))
        g_string_append_printf(line, ", ticket %s", text_at(answer, "ticket"));
    print_safely(out, "%s", line->str);
}

static void print_no(const json_t *answer, FILE *out, const char *word)
{
    g_autofree char *message = g_strchomp(g_strdup(text_at(answer, "message")));
    print_safely(out, "%s: %s", word, *message ? message : "no reason given");
}

int decision_client_print(const decision_client *client, FILE *out, const char *yes, const char *no)
{
    bool is_allowed = is_set(client->answer, "allowed");
    if (client->json)
        fprintf(out, "%s\n", g_strchomp(client->text->str));
    else if (is_allowed)
        print_yes(client->answer, out, yes);
    else
        print_no(client->answer, out, no);
    return is_allowed ? EXIT_YES : EXIT_NO;
}
