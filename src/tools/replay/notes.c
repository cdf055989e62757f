#include "tools/replay/notes.h"

#include "tools/replay/clients.h"
#include "util/figures/figures.h"
#include "util/quantity/quantity.h"

G_GNUC_PRINTF(3, 4) static void add(json_t *notes, const char *kind, const char *wording, ...)
{
    va_list arguments;
    va_start(arguments, wording);
    json_t *message = json_vsprintf(wording, arguments);
    va_end(arguments);
    json_array_append_new(notes, json_pack("{s:s, s:o}", "kind", kind, "message", message));
}

static void note_small_times(json_t *notes, const log_file *log)
{
    if (log->small_time_count)
        add(notes, "doubtful_time",
            "In %s of %s, the time is only a small number, which was read as %s. If it is "
            "something else, such as a duration, the figures are wrong; name the real time with "
            "--field time=PATH.",
            figure_of(log->small_time_count, "request").text, log->name,
            log->counts_days ? "a spreadsheet's count of days, in UTC" : "Unix time");
}

static void note_input(json_t *notes, const simulation *run, const merge *logs,
                       const replay_options *options)
{
    if (run->late_count) {
        g_autofree char *lateness = rn_duration_text(run->latest_by_us);
        add(notes, "disorder",
            "%s came too far out of order, up to %s late, and counted at a later time. Raise "
            "--reorder from %zu, or give each server's log as a file of its own.",
            figure_of(run->late_count, "request").text, lateness, options->reorder_count);
    }
    if (logs->seen.untrusted_count)
        add(notes, "untrusted_proxy",
            "X-Forwarded-For was ignored in %s, as the peer is not a trusted proxy. If the peer is "
            "your proxy, name it in %s.",
            figure_of(logs->seen.untrusted_count, "request").text,
            options->is_from_limit ? "--trusted-proxies" : "the policy's trusted_proxies");
    for (size_t i = 0; i < logs->count; i++) {
        const log_file *log = &logs->sources[i]->log;
        if (log->ends_early)
            add(notes, "truncated", "The gzip data of %s ends early; it was read up to there.",
                log->name);
        note_small_times(notes, log);
        if (log->mixed[1])
            add(notes, "mixed_formats",
                "%s has requests in two formats, %s and %s. If two programs logged the same "
                "request, it counted twice; keep the lines of one.",
                log->name, log->mixed[0], log->mixed[1]);
    }
    for (guint i = 0; i < run->words->mappings->len; i++) {
        if (!logs->seen.has_mapping[i])
            add(notes, "missing_field", "No request has the field that --field %s names.",
                rn_quote(ration_text_of(g_array_index(run->words->mappings, mapping, i).text))
                    .text);
    }
}

static const rn_attribute *root_of(const rn_attribute *attribute)
{
    while (attribute && attribute->by)
        attribute = attribute->by;
    return attribute;
}

static void add_sources(GPtrArray *needed, const rn_attribute *attribute)
{
    attribute = root_of(attribute);
    if (attribute && !g_ptr_array_find(needed, attribute, NULL))
        g_ptr_array_add(needed, (void *)attribute);
}

static void add_condition(GPtrArray *needed, const rn_condition *condition)
{
    for (size_t i = 0; condition && i < condition->clause_count; i++)
        add_sources(needed, condition->clauses[i].attribute);
}

static GPtrArray *needed_attributes(const rn_rule *rule)
{
    GPtrArray *needed = g_ptr_array_new();
    add_condition(needed, rule->match);
    add_condition(needed, rule->except);
    add_sources(needed, rule->limit_from);
    add_sources(needed, rule->burst_from);
    add_sources(needed, rule->anchor_from);
    add_sources(needed, rule->of);
    add_sources(needed, rule->fair_by);
    for (size_t i = 0; i < rule->key_count; i++)
        add_sources(needed, rule->key[i]);
    for (size_t i = 0; i < rule->tier_count; i++) {
        add_condition(needed, rule->tiers[i].match);
        add_sources(needed, rule->tiers[i].cost.attribute);
        add_sources(needed, rule->tiers[i].weight.attribute);
    }
    return needed;
}

static bool needs_ip(const simulation *run)
{
    for (size_t i = 0; i < run->policy->rule_count; i++) {
        g_autoptr(GPtrArray) needed = needed_attributes(&run->policy->rules[i]);
        if (g_ptr_array_find(needed, run->words->attributes->pdata[0], NULL))
            return true;
    }
    return false;
}

static void note_clients(json_t *notes, const simulation *run, const merge *logs)
{
    if (!needs_ip(run))
        return;
    ration_text example;
    uint64_t count = clients_without_address(run, &example);
    bool shows_example = !logs->sources[0]->log.hides_text;
    if (count)
        add(notes, "not_an_address",
            "In %s, ip is not an address%s%s. Each such text counted as one client. If the address "
            "is elsewhere in the line, name it with --field or --nginx-format.",
            figure_of(count, "request").text, shows_example ? ", but a text such as " : "",
            shows_example ? rn_quote(example).text : "");
    if (clients_are_proxies(run))
        add(notes, "only_proxies",
            "Every client is a trusted proxy, so the log does not show who was behind them. Log "
            "X-Forwarded-For, or name its place with --field forwarded_for=PATH or "
            "--nginx-format.");
    for (size_t i = 0; i < logs->count && run->addressless_count; i++) {
        const log_file *log = &logs->sources[i]->log;
        if (log->ip_advice) {
            add(notes, "unknown_field",
                "%s has an address in a field of no known name. If that is the client's, add %s.",
                log->name, log->ip_advice);
            break;
        }
    }
}

static const char *effect_of_lacking(const rn_rule *rule, const rn_attribute *attribute)
{
    if (attribute == root_of(rule->of))
        return " They all counted as one value.";
    return attribute == root_of(rule->fair_by) ? " They were all one tenant's." : "";
}

static void note_missing(json_t *notes, const rn_rule *rule, const simulation *run,
                         const sightings *seen)
{
    g_autoptr(GPtrArray) needed = needed_attributes(rule);
    for (guint i = 0; i < needed->len; i++) {
        const rn_attribute *attribute = needed->pdata[i];
        guint index;
        if (!g_ptr_array_find(run->words->attributes, attribute, &index))
            continue;
        if (!seen->has_attribute[index])
            add(notes, "missing_attribute",
                "The rule %s needs the attribute %s, which the log lacks, so every request had "
                "%s.%s",
                rule->name, rn_quote(attribute->name).text,
                attribute->default_value.size ? "its default" : "it empty",
                effect_of_lacking(rule, attribute));
        else if (attribute->kind == RN_ATTRIBUTE_IP && run->addressless_count)
            add(notes, "missing_attribute",
                "The rule %s needs the attribute \"ip\", which the log lacks for %s. They were "
                "taken for one client's.",
                rule->name, figure_of(run->addressless_count, "request").text);
    }
}

static void note_coarseness(json_t *notes, const rn_rule *rule, int64_t resolution_us)
{
    if (rule->period_us == 0 || resolution_us < rule->period_us)
        return;
    g_autofree char *resolution = rn_duration_text(resolution_us);
    g_autofree char *period = rn_duration_text(rule->period_us);
    add(notes, "coarse_time",
        "The timestamps, in steps of %s, are %s the %s period of the rule %s. The requests of one "
        "step seem to come at once, so its figures are rough; log finer times, such as $msec.",
        resolution, resolution_us > rule->period_us ? "coarser than" : "as coarse as", period,
        rule->name);
}

static void note_memory(json_t *notes, const rn_rule *rule, const rule_result *result)
{
    if (result->tally.capacity_denied)
        add(notes, "capacity",
            "The rule %s denied %s for want of memory, not for its limit. A server with the same "
            "--memory would too; raise it.",
            rule->name, figure_of(result->tally.capacity_denied, "request").text);
    if (result->uncounted)
        add(notes, "capacity",
            "The rule %s let %s pass uncounted for want of memory; raise --memory.", rule->name,
            figure_of(result->uncounted, "request").text);
    if (result->study && result->study->ran_out_of_memory)
        add(notes, "capacity", "The rule %s has no comparison, for want of memory; raise --memory.",
            rule->name);
}

static void note_plan(json_t *notes, const rn_rule *rule, const rule_result *result)
{
    if (result->overage_count)
        add(notes, "overage", "The rule %s allowed %s past a soft limit.", rule->name,
            figure_of(result->overage_count, "request").text);
    if (rule->notify_at[0])
        add(notes, "events", "The rule %s would have made %s.", rule->name,
            figure_of(result->event_count, "event").text);
}

static void note_study(json_t *notes, const rn_rule *rule, const replay_options *options)
{
    if (simulation_tries_others(rule) || (!options->compares && !options->suggests))
        return;
    add(notes, "not_studied", "The rule %s has no %s: %s. Replay it with other limits instead.",
        rule->name,
        !options->suggests   ? "comparison"
        : !options->compares ? "suggestion"
                             : "comparison or suggestion",
        rule->of ? "it counts different values, and not their requests"
                 : "whom it denies depends on the tenants' shares");
}

static void note_lacking_key(json_t *notes, const rn_rule *rule, const simulation *run,
                             const sightings *seen)
{
    const rn_attribute *lacking = clients_lacking_key(rule, run, seen);
    if (lacking && simulation_tries_others(rule))
        add(notes, "no_suggestion",
            "The rule %s has no suggestion: its key needs each client's %s, which the log lacks%s.",
            rule->name, rn_quote(lacking->name).text,
            lacking->kind == RN_ATTRIBUTE_IP ? " for all or most requests" : "");
}

static void note_empty_tables(json_t *notes, ration_engine *engine)
{
    ration_table_list *list;
    ration_engine_list_tables(engine, &list, NULL);
    for (size_t i = 0; list && i < list->count; i++) {
        const char *name = list->tables[i]->name;
        if (!list->tables[i]->row_count)
            add(notes, "empty_table",
                "The table %s has no rows, so its attributes had their defaults. Give it some with "
                "--table %s=FILE.csv.",
                name, name);
    }
    ration_table_list_free(list);
}

static int64_t coarsest_resolution_us(const merge *logs)
{
    int64_t coarsest_us = 0;
    for (size_t i = 0; i < logs->count; i++) {
        const log_file *log = &logs->sources[i]->log;
        if (log->format_name)
            coarsest_us = MAX(coarsest_us, log->resolution_us);
    }
    return coarsest_us;
}

json_t *notes_json(const simulation *run, const merge *logs, const replay_options *options)
{
    json_t *notes = json_array();
    note_input(notes, run, logs, options);
    note_clients(notes, run, logs);
    note_empty_tables(notes, run->engine);
    int64_t resolution_us = coarsest_resolution_us(logs);
    for (size_t i = 0; i < run->policy->rule_count; i++) {
        const rn_rule *rule = &run->policy->rules[i];
        if (!simulation_replays(rule)) {
            add(notes, "not_replayed",
                "The rule %s was left out: it limits concurrency, and a log does not say when "
                "slots were released.",
                rule->name);
            continue;
        }
        if (rn_is_adaptive(rule))
            add(notes, "adaptive",
                "The rule %s is adaptive. It got no reports, so it stayed at its full limit.",
                rule->name);
        if (run->rules[i].reserves)
            add(notes, "unsettled",
                "The rule %s reserves, and a log has no settlements, so each request stayed at "
                "the cost that it was checked at.",
                rule->name);
        note_study(notes, rule, options);
        note_missing(notes, rule, run, &logs->seen);
        if (options->suggests)
            note_lacking_key(notes, rule, run, &logs->seen);
        note_coarseness(notes, rule, resolution_us);
        note_memory(notes, rule, &run->rules[i]);
        note_plan(notes, rule, &run->rules[i]);
    }
    return notes;
}
