#include "server/rows/preload.h"
#include "tools/cli/admin_client.h"
#include "tools/cli/admin_text.h"
#include "tools/cli/commands.h"
#include "tools/cli/form.h"
#include "tools/cli/offline.h"

#include <string.h>

#define MOST_UNMATCHED_SHOWN 20

static bool has(const json_t *object, const char *name, const char *word)
{
    return strcmp(text_at(object, name), word) == 0;
}

static bool denies(const json_t *rule)
{
    return has(rule, "status", "denies") && !is_set(rule, "shadow");
}

static void print_verdict(const json_t *decision)
{
    if (!is_set(decision, "allowed")) {
        g_autofree char *message = g_strdup(text_at(decision, "message"));
        print_safely(stdout, "DENIED: %s", g_strchomp(g_strdelimit(message, "\n", ' ')));
    } else if (!is_set(decision, "remaining")) {
        puts("ALLOWED: no rule limits this request.");
    } else {
        printf("ALLOWED: %.0f remaining", number_at(decision, "remaining"));
        if (number_at(decision, "delay") > 0)
            printf(", after a delay of %s", span_of(number_at(decision, "delay")).text);
        puts(is_set(decision, "degraded") ? ", degraded." : ".");
    }
    if (is_set(decision, "fell_back"))
        puts("The store gave no answer, so on_store_error decided. The figures are not the shared "
             "ones.");
}

static void print_ignored(const json_t *attributes)
{
    for (size_t i = 0; i < json_array_size(attributes); i++) {
        const json_t *each = json_array_get(attributes, i);
        if (is_set(each, "ignored_for"))
            print_safely(stdout,
                         "NOTE: the %s that you gave is ignored; the policy finds it from %s.",
                         text_at(each, "name"), text_at(each, "ignored_for"));
    }
}

static const char *use_problem(const json_t *rule, const json_t *use)
{
    if (has(use, "reason", "blocked"))
        return has(json_object_get(rule, "override"), "kind", "ban") ? "banned by an override"
                                                                     : "blocked, by block_for";
    if (has(use, "reason", "capacity"))
        return "the key is new, and the server's --memory is full";
    return "not known";
}

static void print_use(const json_t *rule, const json_t *use)
{
    const char *pause = has(use, "reason", "paused") ? "paused; " : "";
    if (!is_set(use, "used"))
        print_item("use", "%s", use_problem(rule, use));
    else if (has(rule, "algorithm", ration_algorithm_name(RATION_DISTINCT)))
        print_item("use", "%s%.0f of %.0f values counted", pause, number_at(use, "used"),
                   number_at(use, "size"));
    else
        print_item("use", "%s%.0f of %.0f used; this request costs %.0f", pause,
                   number_at(use, "used"), number_at(use, "size"), number_at(use, "cost"));
    span_text reset = span_of(number_at(use, "reset_after"));
    if (!is_set(use, "retry_after"))
        print_item("frees up", "never: the limit is too small for this request");
    else if (is_set(use, "reason") && is_set(use, "used"))
        print_item("frees up", "in %s for this request, and fully in %s",
                   span_of(number_at(use, "retry_after")).text, reset.text);
    else if (is_set(use, "reason"))
        print_item("frees up", "in %s", span_of(number_at(use, "retry_after")).text);
    else if (number_at(use, "reset_after") > 0)
        print_item("frees up", "fully in %s", reset.text);
    g_autofree char *end = is_set(use, "window_end") ? time_at(use, "window_end") : NULL;
    if (end)
        print_item("renews", "%s", end);
}

static void print_denials(const json_t *runs, double now)
{
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        double length = number_at(run, "time") - number_at(run, "since");
        g_autofree char *times = number_at(run, "count") == 1
                                     ? g_strdup("once")
                                     : g_strdup_printf("%.0f times in %s", number_at(run, "count"),
                                                       span_of(MAX(length, 1)).text);
        print_item(i ? "" : "denied", "%s ago, %s (%s%s)",
                   span_of(MAX(now - number_at(run, "time"), 1)).text, times,
                   text_at(run, "reason"), is_set(run, "shadow") ? ", as a shadow" : "");
    }
}

static const char *heading_of(const json_t *rule)
{
    if (has(rule, "status", "denies"))
        return denies(rule) ? "DENIES it" : "would deny it, but is a shadow";
    if (has(rule, "status", "allows"))
        return is_set(rule, "shadow") ? "allows it, and is a shadow" : "allows it";
    if (has(rule, "status", "unmatched"))
        return "does not match this request, but knows its key";
    return has(rule, "status", "exempt") ? "exempts this key" : "sets no limit for it";
}

static void print_rule(const json_t *rule, double now)
{
    putchar('\n');
    print_safely(stdout, "Rule %s %s", text_at(rule, "name"), heading_of(rule));
    print_item("key", "%s", key_at(rule));
    print_item("limit", "%s, %s", text_at(rule, "limit"), text_at(rule, "algorithm"));
    if (is_set(rule, "use"))
        print_use(rule, json_object_get(rule, "use"));
    if (is_set(rule, "override")) {
        const json_t *override = json_object_get(rule, "override");
        g_autofree char *terms = override_text(override, now);
        print_item("override", "%s%s", terms, is_set(override, "in_force") ? "" : "; NOT IN FORCE");
        if (is_set(override, "network"))
            print_item("", "set on %s", key_at(override));
        if (*text_at(override, "note"))
            print_item("note", "%s", text_at(override, "note"));
    }
    print_denials(json_object_get(rule, "denials"), now);
    const json_t *why = json_object_get(rule, "why");
    for (size_t i = 0; i < json_array_size(why); i++)
        print_item(i ? "" : "why", "%s", json_string_value(json_array_get(why, i)) ?: "");
}

static bool has_story(const json_t *rule)
{
    return !has(rule, "status", "unmatched") || is_set(rule, "override") ||
           json_array_size(json_object_get(rule, "denials"));
}

static void print_unmatched(const json_t *rules)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const json_t *rule = json_array_get(rules, i);
        if (has_story(rule) || count++ >= MOST_UNMATCHED_SHOWN)
            continue;
        fputs(count == 1 ? "\nRules that do not match\n" : "", stdout);
        const json_t *why = json_object_get(rule, "why");
        for (size_t j = 0; j < json_array_size(why); j++)
            print_safely(stdout, "  %s: %s", text_at(rule, "name"),
                         json_string_value(json_array_get(why, j)) ?: "");
    }
    if (count > MOST_UNMATCHED_SHOWN)
        printf("  and %zu more, which --json lists\n", count - MOST_UNMATCHED_SHOWN);
}

static void print_attributes(const json_t *attributes)
{
    const char *heading = "\nAttributes\n";
    for (size_t i = 0; i < json_array_size(attributes); i++) {
        const json_t *each = json_array_get(attributes, i);
        const char *name = text_at(each, "name"), *value = text_at(each, "value");
        if (has(each, "source", "missing"))
            continue;
        fputs(heading, stdout);
        heading = "";
        if (has(each, "source", "unused"))
            print_safely(stdout, "  %s is not used by the policy; is it misspelt?", name);
        else if (has(each, "source", "request"))
            print_safely(stdout, "  %s=%s", name, value);
        else if (!is_set(each, "by"))
            print_safely(stdout, "  %s=%s (the default)", name, value);
        else
            print_safely(stdout, "  %s=%s (%s %s)", name, value,
                         has(each, "source", "default") ? "the default, as none is listed for this"
                         : has(each, "source", "table") ? "found in a table by"
                                                        : "found by",
                         text_at(each, "by"));
    }
}

/* A key is spelt out only if a shell and the server would read it back as the same key. */
static void print_remedy(const json_t *rule)
{
    const char *key = text_at(rule, "key");
    bool is_plain = is_set(rule, "key_is_whole") &&
                    g_regex_match_simple("^(\\w+=[\\w.:/@+-]+)( (?1))*$", key, G_REGEX_RAW, 0);
    print_safely(stdout, "  ration override set %s %s%s --exempt --for 1h%s", text_at(rule, "name"),
                 is_plain ? "" : "--key-id ", is_plain ? key : text_at(rule, "key_id"),
                 *key ? "" : "  # for everybody");
}

/* An override helps only against a rule's own terms, and not against a store's trouble. */
static void print_remedies(const json_t *rules)
{
    const char *heading = "\nTo let this request through for an hour\n";
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const json_t *rule = json_array_get(rules, i);
        const json_t *use = json_object_get(rule, "use");
        if (!denies(rule) || has(use, "reason", "store") || has(use, "reason", "capacity"))
            continue;
        fputs(heading, stdout);
        heading = "";
        print_remedy(rule);
    }
}

static void print_explanation(const json_t *reply)
{
    const json_t *rules = json_object_get(reply, "rules");
    print_ignored(json_object_get(reply, "attributes"));
    print_verdict(json_object_get(reply, "decision"));
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < json_array_size(rules); i++) {
            const json_t *rule = json_array_get(rules, i);
            if (has_story(rule) && denies(rule) == (pass == 0))
                print_rule(rule, number_at(reply, "time"));
        }
    }
    print_unmatched(rules);
    print_attributes(json_object_get(reply, "attributes"));
    if (!is_set(json_object_get(reply, "decision"), "allowed"))
        print_remedies(rules);
}

typedef struct explain_flags {
    const char *cost, *rules, *domain, *command, *database, *policy_path;
    const char *const *tables;
} explain_flags;

/* These three give a body to free, or NULL after reporting a mistake. */

static char *dump(const cli_syntax *syntax, json_t *body)
{
    char *text = json_dumps(body, JSON_COMPACT);
    json_decref(body);
    if (!text)
        options_error(syntax, "the request is not UTF-8; in a command, write such a byte as "
                              "\"\\xff\"");
    return text;
}

static char *command_body(const cli_syntax *syntax, const explain_flags *given)
{
    size_t database = 0;
    if (given->database && !options_read_number(syntax, "database", given->database, 0, UINT8_MAX,
                                                "a number from 0 to 255", &database))
        return NULL;
    return dump(syntax,
                json_pack("{s:s, s:i}", "command", given->command, "database", (int)database));
}

/* A comma ends a descriptor. */
static char *envoy_body(const cli_syntax *syntax, const cli_line *line, const explain_flags *given)
{
    g_autoptr(json_t) descriptors = json_array();
    json_t *entries = NULL;
    for (size_t i = 0; i < line->argument_count; i++) {
        if (strcmp(line->arguments[i], ",") == 0) {
            entries = NULL;
            continue;
        }
        g_auto(GStrv) pair = form_read_pair(syntax, line->arguments[i]);
        if (!pair)
            return NULL;
        if (!entries)
            json_array_append_new(descriptors,
                                  json_pack("{s:o}", "entries", entries = json_array()));
        if (json_array_append_new(entries,
                                  json_pack("{s:s, s:s}", "key", pair[0], "value", pair[1])))
            return dump(syntax, NULL);
    }
    return dump(syntax, json_pack("{s:{s:s, s:O, s:s*}}", "envoy", "domain", given->domain,
                                  "descriptors", descriptors, "hitsAddend", given->cost));
}

int explain_command(int argc, char **argv)
{
    cli_syntax syntax = {
        .name = "explain",
        .arguments = "NAME=VALUE ...",
        .about = "Asks a server which rules and tiers match a request with these attributes and\n"
                 "why, how much of each is used, when it frees up, and when its key was denied.\n"
                 "It changes nothing. With --domain, the arguments are the entries of an Envoy\n"
                 "descriptor, and a comma between spaces starts another. With --command there\n"
                 "are none. With --policy it asks no server, and nothing has been used.",
        .example = "ration explain user=ann path=/api/items",
    };
    admin_client client = admin_client_of(&syntax);
    explain_flags given = {0};
    const cli_flag flags[] = {
        {"cost", "The request's cost (default: 1)", .value = &given.cost, .value_name = "N"},
        {"rules", "Use only these of the matching rules", .value = &given.rules,
         .value_name = "A,B"},
        {"domain", "Explain a request of Envoy's in this domain", .value = &given.domain,
         .value_name = "NAME"},
        {"command", "Explain this CL.THROTTLE or RATION.TAKE command", .value = &given.command,
         .value_name = "TEXT"},
        {"database", "The command's database (default: 0)", .value = &given.database,
         .value_name = "N"},
        {"policy", "Explain by this policy, in place of a server's", .value = &given.policy_path,
         .value_name = "FILE"},
        PRELOAD_FLAG(given.tables),
        ADMIN_CLIENT_FLAGS(client),
        {0},
    };
    syntax.flags = flags;
    cli_line line;
    if (!options_parse(&syntax, argc, argv, &line))
        return line.exit_code;

    if (given.command && (given.domain || given.cost || given.rules || line.argument_count))
        return options_error(&syntax, "--command takes the whole request, in quotes; only "
                                      "--database goes with it");
    if ((given.database && !given.command) || (given.domain && given.rules))
        return options_error(&syntax,
                             "--database goes only with --command, and --rules not with --domain");

    if (given.policy_path ? given.command || given.domain : given.tables != NULL)
        return options_error(&syntax, "--table goes only with --policy, and --policy not with "
                                      "--command or --domain");

    g_autofree char *body = given.command ? command_body(&syntax, &given)
                            : given.domain
                                ? envoy_body(&syntax, &line, &given)
                                : form_from_line(&syntax, &line, given.cost, given.rules);
    if (!body)
        return EXIT_USAGE;
    http_request request = {"POST", "/v1/explain",
                            given.command || given.domain ? "application/json" : HTTP_FORM_TYPE,
                            body};
    g_autoptr(json_t) reply = given.policy_path
                                  ? offline_explain(given.policy_path, given.tables, body)
                                  : admin_client_ask(&client, &request, "decision");
    if (reply && client.json && given.policy_path) {
        json_dumpf(reply, stdout, JSON_COMPACT | JSON_REAL_PRECISION(15));
        putchar('\n');
    }
    if (reply && !client.json)
        print_explanation(reply);
    return reply ? EXIT_YES : EXIT_USAGE;
}
