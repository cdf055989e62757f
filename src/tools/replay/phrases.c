#include "tools/replay/phrases.h"

#include <string.h>

#define DATE_SIZE (sizeof "2027-03-01")
#define SOURCES_NAMED 3

static figure count_of(const json_t *part, const char *field)
{
    return figure_count(count_in(part, field));
}

static void append_options(GString *terms, const json_t *rule)
{
    static const struct {
        const char *field, *words;
    } sources[] = {{"fair_by", "shared fairly by"},
                   {"limit_from", "limit from"},
                   {"burst_from", "burst from"},
                   {"cost_from", "cost from"}};
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        if (text_in(rule, sources[i].field))
            g_string_append_printf(terms, ", %s %s", sources[i].words,
                                   text_in(rule, sources[i].field));
    }
    if (json_object_get(rule, "cost"))
        g_string_append_printf(terms, ", cost %s", count_of(rule, "cost").text);
    if (json_object_get(rule, "max_delay"))
        g_string_append_printf(terms, ", delays up to %s",
                               view_length(json_object_get(rule, "max_delay")).text);
    if (json_object_get(rule, "block_for"))
        g_string_append_printf(terms, ", blocks for %s%s",
                               view_length(json_object_get(rule, "block_for")).text,
                               is_set_in(rule, "blocks_grow") ? " at first" : "");
    if (is_set_in(rule, "soft"))
        g_string_append(terms, ", soft");
    if (is_set_in(rule, "shadow"))
        g_string_append(terms, "; a shadow, so only what it would have done");
}

char *phrase_terms(const json_t *rule)
{
    GString *terms = g_string_new(text_in(rule, "limit"));
    if (count_in(rule, "burst"))
        g_string_append_printf(terms, ", burst %s", figure_count(count_in(rule, "burst")).text);
    if (count_in(rule, "tier_count"))
        g_string_append_printf(terms, ", %s", figure_of(count_in(rule, "tier_count"), "tier").text);
    g_string_append_printf(terms, ", %s", text_in(rule, "algorithm"));
    if (text_in(rule, "of"))
        g_string_append_printf(terms, " values of %s", text_in(rule, "of"));
    const json_t *key = json_object_get(rule, "key");
    for (size_t i = 0; i < json_array_size(key); i++)
        g_string_append_printf(terms, "%s%s", i ? " and " : ", by ",
                               json_string_value(json_array_get(key, i)));
    if (json_array_size(key) == 0)
        g_string_append(terms, ", one counter");
    append_options(terms, rule);
    return g_string_free(terms, FALSE);
}

char *phrase_sources(const json_t *results)
{
    GString *sources = g_string_new(NULL);
    const json_t *logs = json_object_get(results, "logs");
    for (size_t i = 0; i < MIN(json_array_size(logs), SOURCES_NAMED); i++) {
        const char *format = text_in(json_array_get(logs, i), "format");
        g_string_append_printf(sources, "%s%s (%s)", i ? ", " : "",
                               text_in(json_array_get(logs, i), "file"), format ? format : "empty");
    }
    if (json_array_size(logs) > SOURCES_NAMED)
        g_string_append_printf(sources, " and %zu more", json_array_size(logs) - SOURCES_NAMED);
    return g_string_free(sources, FALSE);
}

char *phrase_span(const json_t *results)
{
    figure start = view_time(text_in(results, "start"));
    figure end = view_time(text_in(results, "end"));
    bool is_one_day = strncmp(start.text, end.text, DATE_SIZE) == 0;
    return g_strdup_printf("%s to %s UTC (%s)", start.text, end.text + (is_one_day ? DATE_SIZE : 0),
                           figure_span((int64_t)count_in(results, "seconds")).text);
}

char *phrase_headline(const json_t *results)
{
    const json_t *rules = json_object_get(results, "rules");
    size_t shadows = 0, left_out = 0;
    for (size_t i = 0; i < json_array_size(rules); i++) {
        bool is_replayed = is_set_in(json_array_get(rules, i), "replayed");
        shadows += is_replayed && is_set_in(json_array_get(rules, i), "shadow");
        left_out += !is_replayed;
    }
    bool is_all_shadow = shadows && shadows + left_out == json_array_size(rules);
    const char *shadow_rules = shadows == 1 ? "shadow rule" : "shadow rules";
    const char *field = is_all_shadow ? "shadow_denied" : "denied";
    GString *line = g_string_new(left_out ? "Concurrency aside, this policy" : "This policy");
    if (is_all_shadow)
        g_string_append_printf(line, "'s %s", shadow_rules);
    g_string_append_printf(line, " would have denied %s of %s",
                           count_in(results, field) ? count_of(results, field).text : "none",
                           figure_of(count_in(results, "requests"), "request").text);
    if (count_in(results, "delayed"))
        g_string_append_printf(line, " and delayed %s", count_of(results, "delayed").text);
    if (!is_all_shadow && count_in(results, "shadow_denied"))
        g_string_append_printf(line, "; its %s would have denied %s more", shadow_rules,
                               count_of(results, "shadow_denied").text);
    return g_string_free(line, FALSE);
}

char *phrase_allowed(const json_t *part)
{
    const char *delayed = count_in(part, "delayed") ? "the delayed" : NULL;
    g_autofree char *vetoed =
        count_in(part, "denied_by_others")
            ? g_strdup_printf("%s that other rules denied", count_of(part, "denied_by_others").text)
            : NULL;
    if (delayed && vetoed)
        return g_strdup_printf("including %s, and %s", delayed, vetoed);
    return delayed || vetoed ? g_strconcat("including ", delayed ? delayed : vetoed, NULL) : NULL;
}

/* Only those are untouched whom nothing delays, and a leaky bucket delays within its limit. */
static void append_goal(GString *promise, const json_t *rule, const json_t *suggestion)
{
    uint64_t at_stake = count_in(suggestion, "clients_at_stake");
    bool queues = strcmp(text_in(rule, "algorithm"), "leaky_bucket") == 0;
    g_string_append_printf(promise, "%s %s of ", queues ? "Lets" : "Leaves",
                           text_in(suggestion, "untouched"));
    if (at_stake == count_in(suggestion, "clients"))
        g_string_append_printf(promise, "%ss", view_noun(rule));
    else
        g_string_append_printf(promise, "the %s at stake",
                               figure_of(at_stake, view_noun(rule)).text);
    g_string_append(promise, queues ? " through" : " untouched");
}

char *phrase_promise(const json_t *rule, const json_t *suggestion)
{
    GString *promise = g_string_new(NULL);
    append_goal(promise, rule, suggestion);
    g_string_append_printf(promise, ": denies %s of %s",
                           count_of(suggestion, "clients_denied").text,
                           count_of(suggestion, "clients").text);
    if (count_in(suggestion, "others_delayed"))
        g_string_append_printf(promise, ", delays %s more",
                               count_of(suggestion, "others_delayed").text);
    if (count_in(suggestion, "others_past_soft"))
        g_string_append_printf(promise, ", puts %s past a soft limit",
                               count_of(suggestion, "others_past_soft").text);
    if (count_in(suggestion, "clients_denied_anyway"))
        g_string_append_printf(
            promise, "\nA tier or a key's own terms deny %s of those, however high this limit is",
            count_of(suggestion, "clients_denied_anyway").text);
    if (is_set_in(suggestion, "other_rules_apply"))
        g_string_append(promise, "\nThat is this rule alone; other rules may deny more");
    return g_string_free(promise, FALSE);
}

const char *phrase_no_suggestion(const json_t *rule)
{
    const json_t *suggestions = json_object_get(rule, "suggestions");
    if (!suggestions || json_array_size(suggestions))
        return NULL;
    return json_object_get(rule, "count")
               ? "No suggestion: tiers or the keys' own terms settle every key's fate."
               : "No suggestion: the rule's own limit is unlimited.";
}
