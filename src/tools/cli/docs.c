/* ration docs: a policy's limits, for the clients that they apply to. */
#include "server/request/limits_json.h"
#include "tools/cli/commands.h"
#include "tools/cli/docs_page.h"
#include "tools/cli/options.h"
#include "tools/cli/phrases.h"
#include "tools/cli/report.h"

static void hide_secrets(json_t *patterns, const rn_condition *condition)
{
    for (size_t i = 0; condition && i < condition->clause_count; i++) {
        const rn_clause *clause = &condition->clauses[i];
        if (!phrase_may_show(clause))
            json_object_set_new(patterns, clause->attribute->name.data, json_null());
    }
}

/* Takes a rule of /v1/limits down to what its clients may know. */
static json_t *make_public(json_t *object, const rn_rule *rule)
{
    json_object_del(object, "shadow");
    json_object_del(object, "sharing");
    json_object_del(object, "durable");
    json_object_del(object, "history");
    json_object_del(object, "on_store_error");
    hide_secrets(json_object_get(object, "match"), rule->match);
    hide_secrets(json_object_get(object, "except"), rule->except);
    json_t *tiers = json_object_get(object, "tiers");
    for (size_t i = 0; i < json_array_size(tiers); i++)
        hide_secrets(json_object_get(json_array_get(tiers, i), "match"), rule->tiers[i].match);
    return object;
}

static void print_json(const ration_policy *policy)
{
    g_autoptr(GString) text = g_string_new(NULL);
    limits_json_append(text, policy, false);
    json_t *limits = json_loadb(text->str, text->len, 0, NULL);
    json_t *all = json_object_get(limits, "rules");
    json_t *listed = json_array();
    for (size_t i = 0; i < policy->rule_count; i++) {
        if (docs_page_lists(&policy->rules[i]))
            json_array_append(listed, make_public(json_array_get(all, i), &policy->rules[i]));
    }
    json_object_set_new(limits, "rules", listed);
    report_json(limits);
}

static void print_markdown(const ration_policy *policy)
{
    g_autoptr(GString) page = g_string_new(NULL);
    docs_page_append(page, policy);
    fputs(page->str, stdout);
}

int docs_command(int argc, char **argv)
{
    bool json = false;
    const cli_flag flags[] = {
        {.name = "json", .on = &json, .help = "Print the same limits as JSON"},
        {0},
    };
    const cli_syntax syntax = {
        .name = "docs",
        .arguments = "POLICY",
        .about = "Prints a policy's limits as Markdown, for an API's public documentation.\n"
                 "Lookups, tables, shadow rules and the values of secret attributes are left out.\n"
                 "Exits with 0, or with 2 if the policy has a mistake.",
        .example = "ration docs examples/policy.yaml > rate-limits.md",
        .flags = flags,
    };
    cli_line line;
    if (!options_parse(&syntax, argc, argv, &line))
        return line.exit_code;
    if (line.argument_count != 1)
        return options_error(&syntax, "name one policy file");

    ration_policy *policy = NULL;
    g_autofree char *errors = NULL;
    if (ration_policy_load(line.arguments[0], &policy, &errors) != RATION_OK) {
        report_errors(errors);
        return EXIT_USAGE;
    }
    if (json)
        print_json(policy);
    else
        print_markdown(policy);
    ration_policy_free(policy);
    return EXIT_YES;
}
