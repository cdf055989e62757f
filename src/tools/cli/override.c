#include "tools/cli/admin_client.h"
#include "tools/cli/admin_text.h"
#include "tools/cli/commands.h"
#include "tools/cli/form.h"
#include "util/text/text.h"

typedef struct override_flags {
    admin_client client;
    const char *key_id, *limit, *burst, *duration, *note;
    bool exempt, ban;
} override_flags;

static void print_override(const char *opening, const json_t *override, double now)
{
    g_autofree char *terms = override_text(override, now);
    print_safely(stdout, "%s %s, %s", opening, text_at(override, "rule"), key_at(override));
    print_item("terms", "%s", terms);
    if (!is_set(override, "in_force"))
        print_item("", "NOT IN FORCE: %s",
                   is_set(override, "direct")
                       ? "this server has no such limit now, or one in another period"
                       : "its rule is gone, or has another key or period now");
    else if (is_set(override, "direct") && is_set(override, "limit"))
        print_item("", "it holds where it comes to a whole count in the request's period");
    if (*text_at(override, "note"))
        print_item("note", "%s", text_at(override, "note"));
    print_item("key id", "%s", text_at(override, "id"));
}

static void print_set(const json_t *override)
{
    double now = number_at(override, "created");
    print_override("Set an override on rule", override, now);
    const json_t *old = json_object_get(override, "replaces");
    const json_t *block = json_object_get(override, "block");
    if (old) {
        g_autofree char *terms = override_text(old, now);
        print_item("REPLACES", "%s%s%s", terms, *text_at(old, "note") ? ": " : "",
                   text_at(old, "note"));
    }
    if (is_set(override, "warning"))
        print_item("WARNING", "%s", text_at(override, "warning"));
    if (!block)
        return;
    print_safely(stdout, "\nThe key stays %s for %s. To end that and forget its use so far",
                 text_at(block, "reason"), span_of(number_at(block, "retry_after")).text);
    print_safely(stdout, "  ration override unblock --key-id %s", text_at(block, "key_id"));
}

/* These two return false after reporting a mistake. */

static bool add_text(const admin_client *client, json_t *object, const char *name, const char *text)
{
    if (!text)
        return true;
    const char *mistake = json_object_get(object, name) ? "is given twice"
                          : json_object_set_new(object, name, json_string(text)) != 0
                              ? "is not UTF-8; name such a key by the --key-id that explain gives"
                              : NULL;
    if (mistake)
        options_error(client->syntax, "%s %s", rn_quote(ration_text_of(name)).text, mistake);
    return !mistake;
}

/* From "RULE NAME=VALUE ...", or --key-id with or without the rule. */
static bool add_key(const override_flags *flags, char **words, size_t count, json_t *body)
{
    const admin_client *client = &flags->client;
    if (count ? strchr(words[0], '=') != NULL : !flags->key_id) {
        options_error(client->syntax, "name the rule and then its key, such as: api user=ann");
        return false;
    }
    if (count > 1)
        json_object_set_new(body, "attributes", json_object());
    for (size_t i = 1; i < count; i++) {
        g_auto(GStrv) pair = form_read_pair(client->syntax, words[i]);
        if (!pair || !add_text(client, json_object_get(body, "attributes"), pair[0], pair[1]))
            return false;
    }
    return add_text(client, body, "rule", count ? words[0] : NULL) &&
           add_text(client, body, "key_id", flags->key_id);
}

static json_t *send_body(admin_client *client, const char *method, const char *target,
                         const json_t *body)
{
    g_autofree char *text = json_dumps(body, JSON_COMPACT);
    http_request request = {method, target, "application/json", text};
    return admin_client_ask(client, &request, "rule");
}

static int set(override_flags *flags, char **words, size_t count)
{
    admin_client *client = &flags->client;
    if ((flags->limit != NULL) + flags->exempt + flags->ban != 1)
        return options_error(client->syntax, "give one of --limit, --exempt and --ban");
    if (!flags->duration)
        return options_error(client->syntax, "say how long it lasts, such as --for 1h");
    const char *kind = flags->limit ? "limit" : flags->exempt ? "exempt" : "ban";
    g_autoptr(json_t) body = json_pack("{s:s}", "kind", kind);
    if (!add_key(flags, words, count, body) || !add_text(client, body, "limit", flags->limit) ||
        !add_text(client, body, "burst", flags->burst) ||
        !add_text(client, body, "duration", flags->duration) ||
        !add_text(client, body, "note", flags->note))
        return EXIT_USAGE;
    g_autoptr(json_t) override = send_body(client, "POST", "/v1/overrides", body);
    if (override && !client->json)
        print_set(override);
    return override ? EXIT_YES : EXIT_USAGE;
}

static int remove_override(override_flags *flags, char **words, size_t count)
{
    g_autoptr(json_t) body = json_object();
    if (!add_key(flags, words, count, body))
        return EXIT_USAGE;
    g_autoptr(json_t) override = send_body(&flags->client, "DELETE", "/v1/overrides", body);
    if (override && !flags->client.json)
        print_safely(stdout, "Removed the override on rule %s, %s", text_at(override, "rule"),
                     key_at(override));
    return override ? EXIT_YES : EXIT_USAGE;
}

static int unblock(override_flags *flags, char **words, size_t count)
{
    g_autoptr(json_t) body = json_object();
    if (!add_key(flags, words, count, body))
        return EXIT_USAGE;
    g_autoptr(json_t) block = send_body(&flags->client, "POST", "/v1/unblock", body);
    if (block && !flags->client.json)
        print_safely(stdout, "No longer %s by rule %s, and its use is forgotten: %s",
                     text_at(block, "reason"), text_at(block, "rule"), key_at(block));
    return block ? EXIT_YES : EXIT_USAGE;
}

static void print_listed(const json_t *override, double now, bool is_first, bool as_json)
{
    fputs(is_first ? "" : as_json ? "," : "\n", stdout);
    if (as_json)
        json_dumpf(override, stdout, JSON_COMPACT | JSON_REAL_PRECISION(15));
    else
        print_override("Rule", override, now);
}

/* It prints each page as it comes. With --json they make one answer, as of a single page. */
static int list(override_flags *flags, size_t count)
{
    if (count || flags->key_id)
        return options_error(flags->client.syntax, "list takes no rule or key");
    bool as_json = flags->client.json;
    flags->client.json = false;
    g_autofree char *target = g_strdup("/v1/overrides");
    size_t listed = 0;
    for (size_t pages = 0; target && !ferror(stdout); pages++) {
        http_request request = {"GET", target, "application/json", ""};
        g_autoptr(json_t) page = admin_client_ask(&flags->client, &request, "overrides");
        if (!page)
            return EXIT_USAGE;
        double now = number_at(page, "time");
        if (as_json && pages == 0)
            printf("{\"time\":%.3f,\"overrides\":[", now);
        const json_t *overrides = json_object_get(page, "overrides");
        for (size_t i = 0; i < json_array_size(overrides); i++)
            print_listed(json_array_get(overrides, i), now, listed++ == 0, as_json);
        g_autofree char *next = g_uri_escape_string(text_at(page, "next"), NULL, FALSE);
        g_free(target);
        target = *next ? g_strconcat("/v1/overrides?cursor=", next, NULL) : NULL;
    }
    if (as_json)
        printf("],\"total\":%zu,\"next\":null}\n", listed);
    else if (listed == 0)
        puts("There are no overrides.");
    return EXIT_YES;
}

static int run(override_flags *flags, const cli_line *line)
{
    const char *action = line->argument_count ? line->arguments[0] : "";
    if (!g_strv_contains((const char *[]){"set", "list", "remove", "unblock", NULL}, action))
        return options_error(flags->client.syntax, "begin with set, list, remove or unblock");
    char **words = line->arguments + 1;
    size_t count = line->argument_count - 1;
    if (strcmp(action, "set") == 0)
        return set(flags, words, count);
    if (flags->limit || flags->burst || flags->exempt || flags->ban || flags->duration ||
        flags->note)
        return options_error(
            flags->client.syntax,
            "--limit, --burst, --exempt, --ban, --for and --note go only with set");
    if (strcmp(action, "unblock") == 0)
        return unblock(flags, words, count);
    return strcmp(action, "list") == 0 ? list(flags, count) : remove_override(flags, words, count);
}

int override_command(int argc, char **argv)
{
    cli_syntax syntax = {
        .name = "override",
        .arguments = "set|list|remove|unblock [RULE NAME=VALUE ...]",
        .about = "Raises or lowers the limit of one key of one rule, exempts it or bans it, for a\n"
                 "time. Name the key by a value for each of its attributes, or by --key-id.\n"
                 "An ip may be a network, and the key's other values may then be *, for any.\n"
                 "unblock ends a key's block or pause, which a new limit does not.\n"
                 "RULE may also be CL.THROTTLE, RATION.TAKE or the name of an Envoy limit.",
        .example =
            "ration override set api user=ann --limit 500/min --for 1h --note \"Ticket 4711\"",
    };
    override_flags given = {.client = admin_client_of(&syntax)};
    const cli_flag flags[] = {
        {"limit", "The key's limit; for a window, in its own period", .value = &given.limit,
         .value_name = "LIMIT"},
        {"burst", "The size of its bucket (default: follows the limit)", .value = &given.burst,
         .value_name = "N"},
        {"exempt", "The rule does not apply to the key", .on = &given.exempt},
        {"ban", "The rule denies the key", .on = &given.ban},
        {"for", "How long it lasts, such as 1h or 30d", .value = &given.duration,
         .value_name = "TIME"},
        {"note", "Why, for whoever finds it later", .value = &given.note, .value_name = "TEXT"},
        {"key-id", "The key, by the id that explain and list give", .value = &given.key_id,
         .value_name = "ID"},
        ADMIN_CLIENT_FLAGS(given.client),
        {0},
    };
    syntax.flags = flags;
    cli_line line;
    return options_parse(&syntax, argc, argv, &line) ? run(&given, &line) : line.exit_code;
}
