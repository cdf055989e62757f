#include "tools/replay/view.h"

#include <string.h>

#define DATE_SIZE (sizeof "2027-03-01")
#define SOURCES_NAMED 3

static const view_column requests = {"requests", "Requests"}, allowed = {"allowed", "Allowed"},
                         delayed = {"delayed", "Delayed"}, denied = {"denied", "Denied"},
                         clients_denied = {"clients_denied", "Clients denied"};

static bool has_any(const json_t *rows, const char *field)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (count_in(json_array_get(rows, i), field))
            return true;
    }
    return false;
}

/* Most policies delay nothing, and a peak is known only from a study. */
static view_table make_table(const char *title, const json_t *rows,
                             const view_column *const *columns)
{
    view_table table = {.rows = rows};
    g_strlcpy(table.title, title, sizeof table.title);
    for (; *columns; columns++) {
        bool is_optional = *columns == &delayed || strcmp((*columns)->field, "peak") == 0;
        if (!is_optional || has_any(rows, (*columns)->field))
            table.columns[table.column_count++] = *columns;
    }
    return table;
}

view_table view_worst_keys(const json_t *part)
{
    static const view_column key = {"key", "Key"}, peak = {"peak", "Peak"};
    const json_t *key_names = json_object_get(part, "key");
    bool has_keys = !key_names || json_array_size(key_names);
    bool is_hit = count_in(part, "denied") || count_in(part, "delayed");
    const char *titles[][2] = {{"Busiest clients", "Worst clients"},
                               {"Busiest keys", "Worst keys"}};
    return make_table(titles[key_names != NULL][is_hit],
                      has_keys ? json_object_get(part, "worst_keys") : NULL,
                      (const view_column *[]){&key, &requests, &delayed, &denied, &peak, NULL});
}

view_table view_worst_tenants(const json_t *rule)
{
    static const view_column tenant = {"key", "Tenant"};
    return make_table(count_in(rule, "denied") ? "Worst tenants" : "Busiest tenants",
                      json_object_get(rule, "worst_tenants"),
                      (const view_column *[]){&tenant, &requests, &allowed, &denied, NULL});
}

view_table view_busiest(const json_t *part)
{
    static const view_column time = {"time", "From (UTC)"};
    const json_t *rows = json_object_get(part, "busiest");
    g_autofree char *title =
        g_strdup_printf("Busiest moments, %s each",
                        view_length(json_object_get(json_array_get(rows, 0), "seconds")).text);
    return make_table(title, rows,
                      (const view_column *[]){&time, &requests, &delayed, &denied, NULL});
}

view_table view_comparison(const json_t *rule)
{
    static const view_column algorithm = {"algorithm", "Algorithm"},
                             most = {"most_in_period", "Most granted"},
                             differs = {"differs_from_sliding_log", "Differs"};
    view_table table =
        make_table("The algorithms on the same requests, each on its own",
                   count_in(rule, "requests") ? json_object_get(rule, "compare") : NULL,
                   (const view_column *[]){&algorithm, &denied, &clients_denied, &most, &differs,
                                           &allowed, &delayed, NULL});
    table.legend = "Most granted: to a key in any one period. Differs: from sliding_log's answers.";
    return table;
}

view_table view_rules(const json_t *results)
{
    static const view_column name = {"name", "Rule"}, clients = {"clients", "Clients"};
    const json_t *rules = json_object_get(results, "rules");
    return make_table("Rules", json_array_size(rules) > 1 ? rules : NULL,
                      (const view_column *[]){&name, &requests, &denied, &allowed, &delayed,
                                              &clients, &clients_denied, NULL});
}

bool view_rule_says_it_all(const json_t *results)
{
    const json_t *rules = json_object_get(results, "rules");
    const json_t *rule = json_array_get(rules, 0);
    const json_t *key = json_object_get(rule, "key");
    return json_array_size(rules) == 1 && !json_is_true(json_object_get(rule, "shadow")) &&
           json_array_size(key) == 1 &&
           strcmp(json_string_value(json_array_get(key, 0)), "ip") == 0 &&
           count_in(rule, "requests") == count_in(results, "requests");
}

char *view_cell(const view_table *table, size_t row, size_t column)
{
    const json_t *item = json_array_get(table->rows, row);
    const char *field = table->columns[column]->field;
    if (column)
        return g_strdup(json_is_false(json_object_get(item, "replayed"))
                            ? "-"
                            : figure_count(count_in(item, field)).text);
    if (json_is_true(json_object_get(item, "shadow")))
        return g_strconcat(text_in(item, field), " (shadow)", NULL);
    return g_strdup(strcmp(field, "time") == 0 ? view_time(text_in(item, field)).text
                                               : text_in(item, field));
}

char *view_terms(const json_t *rule)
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
    if (text_in(rule, "fair_by"))
        g_string_append_printf(terms, ", shared fairly by %s", text_in(rule, "fair_by"));
    if (json_is_true(json_object_get(rule, "shadow")))
        g_string_append(terms, "; a shadow, so only what it would have done");
    return g_string_free(terms, FALSE);
}

char *view_sources(const json_t *results)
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

char *view_span(const json_t *results)
{
    figure start = view_time(text_in(results, "start"));
    figure end = view_time(text_in(results, "end"));
    bool is_one_day = strncmp(start.text, end.text, DATE_SIZE) == 0;
    return g_strdup_printf("%s to %s UTC (%s)", start.text, end.text + (is_one_day ? DATE_SIZE : 0),
                           figure_span((int64_t)count_in(results, "seconds")).text);
}

char *view_promise(const json_t *suggestion)
{
    return g_strdup_printf("Leaves %s of clients untouched: denies %s of %s",
                           text_in(suggestion, "untouched"),
                           figure_count(count_in(suggestion, "clients_denied")).text,
                           figure_count(count_in(suggestion, "clients")).text);
}

figure view_time(const char *time)
{
    figure shown;
    g_strlcpy(shown.text, time, sizeof shown.text);
    g_strchomp(g_strdelimit(shown.text, "TZ", ' '));
    return shown;
}

figure view_length(const json_t *seconds)
{
    figure shown = figure_span(json_integer_value(seconds));
    if (json_is_real(seconds))
        g_snprintf(shown.text, sizeof shown.text, "%g s", json_real_value(seconds));
    return shown;
}
