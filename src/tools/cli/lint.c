/* ration lint: checks policies, and shows the most that each rule and tier can admit. */
#include "policy/tables.h"
#include "server/request/limits_json.h"
#include "server/rows/preload.h"
#include "tools/cli/columns.h"
#include "tools/cli/commands.h"
#include "tools/cli/lint_envoy.h"
#include "tools/cli/lint_warnings.h"
#include "tools/cli/offline.h"
#include "tools/cli/options.h"
#include "tools/cli/report.h"
#include "util/quantity/quantity.h"
#include "util/quantity/timestamp.h"
#include "util/text/text.h"

#include <inttypes.h>

static const char *const headings[] = {"RULE", "ALGORITHM", "LIMIT", "BURST", "AT MOST", "FOR"};

enum {
    COLUMN_COUNT = G_N_ELEMENTS(headings)
};

static bool has_burst(const rn_rule *rule, const rn_tier *tier)
{
    return rn_is_bucket(rule->algorithm) && !tier->unlimited && tier->limit.count > 0;
}

/* The flags of `ration serve` of which the rule needs one. NULL-terminated. */
static const char *const *needed_flags(const rn_rule *rule)
{
    static const char *const none[] = {NULL};
    static const char *const file[] = {"--state", NULL};
    static const char *const any_store[] = {"--state", "--redis", NULL};
    if (!rule->durable)
        return none;
    return rule->sharing == RN_SHARING_LOCAL ? file : any_store;
}

static char *adaptive_min_text(const rn_rule *rule)
{
    return rn_limit_text(rule, &(rn_tier){.limit.count = rule->adaptive.min_count});
}

/* ---- The table ---- */

static char *peak_text(const rn_rule *rule, const rn_tier *tier)
{
    if (tier->unlimited || tier->soft)
        return g_strdup(tier->unlimited ? "unlimited" : "unlimited (soft)");
    int64_t peak = rn_peak_per_period(rule->algorithm, &tier->limit);
    const char *shadow = rule->shadow ? " (shadow)" : "";
    if (rn_holds_slots(rule->algorithm))
        return g_strdup_printf("%" PRId64 " at once%s", peak, shadow);
    g_autofree char *period = rule->calendar_unit
                                  ? rn_period_text(rule)
                                  : rn_duration_text(tier->limit.period ?: rule->period_us);
    const char *noun = !rule->of ? "" : peak == 1 ? " value" : " values";
    return g_strdup_printf("%" PRId64 "%s in any %s%s", peak, noun, period, shadow);
}

static char *key_text(const rn_rule *rule)
{
    GString *text = g_string_new(rule->key_names[0] ? "each " : "all together");
    g_autofree char *names = g_strjoinv(" and ", rule->key_names);
    rn_append_escaped(text, ration_text_of(names));
    return g_string_free(text, FALSE);
}

static char *match_text(const rn_condition *match)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < match->clause_count; i++) {
        const rn_clause *clause = &match->clauses[i];
        g_string_append(text, i > 0 ? ", " : "");
        rn_append_escaped(text, clause->attribute->name);
        for (char **pattern = clause->written; *pattern; pattern++)
            g_string_append_printf(text, "%s%s", pattern == clause->written ? ": " : " or ",
                                   rn_quote(ration_text_of(*pattern)).text);
    }
    return g_string_free(text, FALSE);
}

static void add_row(GPtrArray *cells, const rn_rule *rule, const rn_tier *tier)
{
    bool own = tier == rn_own_terms(rule);
    char *row[COLUMN_COUNT] = {
        own ? g_strdup(rule->name) : g_strdup_printf("  tier %td", tier - rule->tiers + 1),
        g_strdup(own ? ration_algorithm_name(rule->algorithm) : ""),
        rn_limit_text(rule, tier),
        has_burst(rule, tier) ? g_strdup_printf("%" PRIu64, tier->limit.burst) : g_strdup("-"),
        peak_text(rule, tier),
        own ? key_text(rule) : match_text(tier->match),
    };
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        g_ptr_array_add(cells, row[i]);
}

static void print_source(const rn_rule *rule, const char *term, const rn_attribute *attribute)
{
    if (attribute)
        printf("  %s takes a key's %s from %s, where that is not empty\n", rule->name, term,
               rn_quote(attribute->name).text);
}

static void print_plan(const rn_rule *rule)
{
    print_source(rule, "limit", rule->limit_from);
    print_source(rule, "burst", rule->burst_from);
    print_source(rule, "anchor", rule->anchor_from);
    if (rn_own_terms(rule)->limit.has_anchor) {
        g_autofree char *anchor = rn_timestamp_text(rn_own_terms(rule)->limit.anchor);
        printf("  %s counts its windows from %s\n", rule->name, anchor);
    }
    if (rule->history)
        printf("  %s keeps each key's totals for %u past window%s\n", rule->name, rule->history,
               rule->history == 1 ? "" : "s");
    if (!rule->notify_at[0])
        return;
    printf("  %s makes an event at", rule->name);
    for (size_t i = 0; i < RN_MOST_NOTICES && rule->notify_at[i]; i++)
        printf("%s %g%%", i ? "," : "", rule->notify_at[i] / 1e4);
    puts(" of a key's limit");
}

static void append_weight(GString *out, const rn_cost *weight)
{
    if (weight->attribute)
        g_string_append_printf(out, "from %s", rn_quote(weight->attribute->name).text);
    else
        g_string_append_printf(out, "%" PRIu64, weight->fixed ? weight->amount : 1);
}

static void print_shares(const rn_rule *rule)
{
    const rn_cost *own = &rn_own_terms(rule)->weight;
    g_autoptr(GString) weights = g_string_new(NULL);
    append_weight(weights, own);
    for (const rn_tier *tier = rule->tiers; tier < rn_own_terms(rule); tier++) {
        if (tier->weight.attribute == own->attribute && tier->weight.amount == own->amount)
            continue;
        append_weight(g_string_append(weights, ", or "), &tier->weight);
        g_string_append_printf(weights, " in tier %td", tier - rule->tiers + 1);
    }
    printf("  %s shares each key's limit among the values of %s, with weight %s\n", rule->name,
           rn_quote(rule->fair_by->name).text, weights->str);
}

static void print_growth(const rn_rule *rule)
{
    printf("  %s blocks a key for", rule->name);
    for (unsigned i = 0; i < rule->growth->count; i++) {
        g_autofree char *length = rn_duration_text(rule->growth->lengths[i]);
        printf("%s %s", i ? ", then" : "", length);
    }
    g_autofree char *rest = rn_duration_text(rule->growth->forgive_after);
    printf(" each time, until it has had no block for %s\n", rest);
}

static void print_notes(const rn_rule *rule)
{
    print_plan(rule);
    if (rule->of)
        printf("  %s counts the different values of %s, however many requests each makes\n",
               rule->name, rn_quote(rule->of->name).text);
    if (rule->reserve_for_us) {
        g_autofree char *hold = rn_duration_text(rule->reserve_for_us);
        printf("  %s reserves for %s; its most is of settled costs, if none is above its "
               "estimate\n",
               rule->name, hold);
    }
    if (rule->fair_by)
        print_shares(rule);
    if (rule->growth)
        print_growth(rule);
    if (rn_is_adaptive(rule)) {
        g_autofree char *min = adaptive_min_text(rule);
        g_autofree char *max = rn_limit_text(rule, rn_own_terms(rule));
        g_autofree char *target = rn_duration_text(rule->adaptive.target_us);
        printf("  %s adapts between %s and %s, to keep reported latency under %s\n", rule->name,
               min, max, target);
    }
    if (needed_flags(rule)[0]) {
        g_autofree char *flags = g_strjoinv(" or ", (char **)needed_flags(rule));
        printf("  %s is durable, so serving it needs %s\n", rule->name, flags);
    }
}

static void print_table_use(const rn_table_use *table)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < table->readers->len; i++)
        rn_append_escaped(g_string_append(line, i ? ", " : ""),
                          ((const rn_attribute *)table->readers->pdata[i])->name);
    rn_append_escaped(g_string_append(line, " by "), table->by->name);
    printf("  the table %s gives %s%s\n", table->name, line->str,
           table->is_secret ? ", and keeps its keys as digests" : "");
}

static void print_policy(const char *path, const ration_policy *policy)
{
    g_autoptr(GPtrArray) warnings = lint_warnings(policy);
    report_path(stdout, path);
    printf(": %zu rule%s, ", policy->rule_count, policy->rule_count == 1 ? "" : "s");
    if (warnings->len)
        printf("%u warning%s\n", warnings->len, warnings->len == 1 ? "" : "s");
    else
        puts("no mistakes");
    if (policy->rule_count == 0)
        return;
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        g_ptr_array_add(cells, g_strdup(headings[i]));
    for (const rn_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++) {
        add_row(cells, rule, rn_own_terms(rule));
        for (const rn_tier *tier = rule->tiers; tier < rn_own_terms(rule); tier++)
            add_row(cells, rule, tier);
    }
    columns_print(cells, COLUMN_COUNT);
    for (size_t i = 0; i < policy->rule_count; i++)
        print_notes(&policy->rules[i]);
    for (guint i = 0; policy->tables && i < policy->tables->len; i++)
        print_table_use(policy->tables->pdata[i]);
    for (guint i = 0; i < warnings->len; i++)
        printf("  warning: %s\n", (const char *)warnings->pdata[i]);
}

/* ---- JSON ---- */

static json_t *name_json(const rn_attribute *attribute)
{
    return attribute ? json_string(attribute->name.data) : NULL;
}

static json_t *weight_json(const rn_cost *weight)
{
    return weight->fixed ? json_integer((json_int_t)weight->amount) : name_json(weight->attribute);
}

static json_t *terms_json(const rn_rule *rule, const rn_tier *tier)
{
    g_autofree char *limit = rn_limit_text(rule, tier);
    json_t *burst = has_burst(rule, tier) ? json_integer((json_int_t)tier->limit.burst) : NULL;
    json_t *peak = tier->unlimited || tier->soft
                       ? NULL
                       : json_integer(rn_peak_per_period(rule->algorithm, &tier->limit));
    return json_pack("{s:s, s:o?, s:o?, s:o*, s:o*}", "limit", limit, "burst", burst, "at_most",
                     peak, "soft", tier->soft ? json_true() : NULL, "weight",
                     weight_json(&tier->weight));
}

static json_t *adaptive_json(const rn_rule *rule)
{
    g_autofree char *min = adaptive_min_text(rule);
    g_autofree char *target = rn_duration_text(rule->adaptive.target_us);
    return json_pack("{s:s, s:s}", "min", min, "target_latency", target);
}

static json_t *needs_json(const rn_rule *rule)
{
    json_t *flags = json_array();
    for (const char *const *flag = needed_flags(rule); *flag; flag++)
        json_array_append_new(flags, json_string(*flag));
    return flags;
}

static json_t *rule_json(const rn_rule *rule)
{
    json_t *object = json_pack("{s:s, s:s, s:b, s:o*, s:o*, s:o*}", "name", rule->name, "algorithm",
                               ration_algorithm_name(rule->algorithm), "shadow", rule->shadow, "of",
                               name_json(rule->of), "fair_by", name_json(rule->fair_by), "reserve",
                               rule->reserve_for_us ? json_true() : NULL);
    json_object_update_new(object, terms_json(rule, rn_own_terms(rule)));
    json_object_update_new(object, limits_json_of_plan(rule));
    json_t *tiers = json_array();
    for (const rn_tier *tier = rule->tiers; tier < rn_own_terms(rule); tier++)
        json_array_append_new(tiers, terms_json(rule, tier));
    json_object_set_new(object, "tiers", tiers);
    if (rn_is_adaptive(rule))
        json_object_set_new(object, "adaptive", adaptive_json(rule));
    if (needed_flags(rule)[0])
        json_object_set_new(object, "needs_one_of", needs_json(rule));
    return object;
}

static json_t *tables_json(const GPtrArray *tables)
{
    json_t *list = json_array();
    for (guint i = 0; i < tables->len; i++) {
        const rn_table_use *table = tables->pdata[i];
        json_t *attributes = json_array();
        for (guint j = 0; j < table->readers->len; j++)
            json_array_append_new(
                attributes,
                json_string(((const rn_attribute *)table->readers->pdata[j])->name.data));
        json_array_append_new(list, json_pack("{s:s, s:s, s:b, s:o}", "name", table->name, "by",
                                              table->by->name.data, "secret", table->is_secret,
                                              "attributes", attributes));
    }
    return list;
}

static void add_warnings(json_t *file, const ration_policy *policy)
{
    g_autoptr(GPtrArray) warnings = lint_warnings(policy);
    if (!warnings->len)
        return;
    json_t *list = json_array();
    for (guint i = 0; i < warnings->len; i++)
        json_array_append_new(list, json_string(warnings->pdata[i]));
    json_object_set_new(file, "warnings", list);
}

static json_t *policy_json(const char *path, const ration_policy *policy, const char *errors)
{
    json_t *rules = json_array();
    for (size_t i = 0; policy && i < policy->rule_count; i++)
        json_array_append_new(rules, rule_json(&policy->rules[i]));
    json_t *file = report_file_json(path, errors);
    json_object_set_new(file, "rules", rules);
    if (policy && policy->tables)
        json_object_set_new(file, "tables", tables_json(policy->tables));
    if (policy)
        add_warnings(file, policy);
    return file;
}

/* ---- The command ---- */

/* Reports into `files`, or in plain text if that is NULL. */
static bool lint_file(const char *path, const char *const *tables, json_t *files)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return lint_envoy_folder(path, files);
    ration_policy *policy = NULL;
    g_autofree char *errors = NULL;
    bool valid = ration_policy_load(path, &policy, &errors) == RATION_OK;
    if (valid && tables) {
        ration_engine_free(offline_engine_new(policy, tables, &errors));
        valid = !errors;
    }
    if (files)
        json_array_append_new(files, policy_json(path, policy, errors));
    else if (valid)
        print_policy(path, policy);
    else
        report_errors(errors);
    ration_policy_free(policy);
    return valid;
}

int lint_command(int argc, char **argv)
{
    bool json = false;
    const char *const *tables = NULL;
    const cli_flag flags[] = {
        {.name = "json", .on = &json, .help = "Report the rules and the mistakes as JSON"},
        PRELOAD_FLAG(tables),
        {0},
    };
    const cli_syntax syntax = {
        .name = "lint",
        .arguments = "POLICY ...",
        .about = "Checks policies. For each rule and tier it shows the most that one key can be\n"
                 "admitted in any one period, which is often more than the limit's count.\n"
                 "A folder is checked as a config of envoyproxy/ratelimit, for --envoy-config.\n"
                 "With --table it also checks rows, as an import would.\n"
                 "Exits with 0, or with 2 if a policy has a mistake. A warning is none.",
        .example = "ration lint examples/policy.yaml",
        .flags = flags,
    };
    cli_line line;
    if (!options_parse(&syntax, argc, argv, &line))
        return line.exit_code;
    if (line.argument_count == 0)
        return options_error(&syntax, "name at least one policy file");

    json_t *files = json ? json_array() : NULL;
    bool valid = true;
    for (size_t i = 0; i < line.argument_count; i++)
        valid = lint_file(line.arguments[i], tables, files) && valid;
    if (json)
        report_json(json_pack("{s:b, s:o}", "valid", valid, "files", files));
    return valid ? EXIT_YES : EXIT_USAGE;
}
