#include "tools/replay/view.h"

#include <string.h>

static const view_column requests = {"requests", "Requests"}, allowed = {"allowed", "Allowed"},
                         delayed = {"delayed", "Delayed"}, denied = {"denied", "Denied"},
                         shadow = {"shadow_denied", "Shadow denied"}, from = {"time", "From (UTC)"},
                         clients_denied = {"clients_denied", "Clients denied"},
                         keys_denied = {"clients_denied", "Keys denied"};

static bool counts_addresses(const json_t *part)
{
    const json_t *key = json_object_get(part, "key");
    return !key || (json_array_size(key) == 1 &&
                    strcmp(json_string_value(json_array_get(key, 0)), "ip") == 0);
}

const char *view_noun(const json_t *part)
{
    return counts_addresses(part) ? "client" : "key";
}

bool view_counts_clients(const json_t *part)
{
    const json_t *key = json_object_get(part, "key");
    return count_in(part, "clients") && (!key || json_array_size(key));
}

static bool has_any(const json_t *rows, const char *field)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (count_in(json_array_get(rows, i), field))
            return true;
    }
    return false;
}

/* Most policies delay nothing and have no shadow, and a peak is known only from a study. */
static view_table make_table(const char *title, const json_t *rows,
                             const view_column *const *columns)
{
    view_table table = {.rows = rows};
    g_strlcpy(table.title, title, sizeof table.title);
    for (; *columns; columns++) {
        bool is_optional =
            *columns == &delayed || *columns == &shadow || strcmp((*columns)->field, "peak") == 0;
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
    bool is_hit =
        count_in(part, "denied") || count_in(part, "delayed") || count_in(part, "shadow_denied");
    const char *titles[][2] = {{"Busiest clients", "Worst clients"},
                               {"Busiest keys", "Worst keys"}};
    return make_table(
        titles[key_names != NULL][is_hit], has_keys ? json_object_get(part, "worst_keys") : NULL,
        (const view_column *[]){&key, &requests, &delayed, &denied, &shadow, &peak, NULL});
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
    const json_t *rows = json_object_get(part, "busiest");
    g_autofree char *title =
        g_strdup_printf("Busiest moments, %s each",
                        view_length(json_object_get(json_array_get(rows, 0), "seconds")).text);
    return make_table(title, rows,
                      (const view_column *[]){&from, &requests, &delayed, &denied, &shadow, NULL});
}

view_table view_timeline(const json_t *results)
{
    return make_table("The chart's numbers",
                      json_object_get(json_object_get(results, "timeline"), "steps"),
                      (const view_column *[]){&from, &requests, &delayed, &denied, &shadow, NULL});
}

/* The row with the rule's algorithm has its figures only if it leaves nothing out. */
static void find_own_row(view_table *table, const json_t *rule)
{
    const json_t *written = json_object_get(rule, "as_written");
    const json_t *left_out = json_object_get(rule, "compare_leaves_out");
    size_t count = json_array_size(left_out);
    for (size_t i = 0; !count && i < json_array_size(table->rows); i++) {
        if (json_equal(json_array_get(table->rows, i), written))
            table->own_row = json_array_get(table->rows, i);
    }
    if (!table->own_row)
        table->own_row = table->top_row = written;

    g_autoptr(GString) legend =
        g_string_new(count ? "The rows under \"as written\" leave out " : "");
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(legend, "%s%s", json_string_value(json_array_get(left_out, i)),
                               i + 1 == count   ? ". "
                               : i + 2 == count ? " and "
                                                : ", ");
    g_snprintf(table->legend, sizeof table->legend,
               "%sMost granted: to a key in any one period. Differs: from sliding_log's answers.",
               legend->str);
}

view_table view_comparison(const json_t *rule)
{
    static const view_column algorithm = {"algorithm", "Algorithm"},
                             most = {"most_in_period", "Most granted"},
                             differs = {"differs_from_sliding_log", "Differs"};
    view_table table =
        make_table("The algorithms on the same requests, each on its own",
                   count_in(rule, "requests") ? json_object_get(rule, "compare") : NULL,
                   (const view_column *[]){&algorithm, &denied,
                                           counts_addresses(rule) ? &clients_denied : &keys_denied,
                                           &most, &differs, &allowed, NULL});
    if (!table.rows)
        return table;
    find_own_row(&table, rule);
    if (has_any(table.rows, "delayed") || count_in(rule, "delayed"))
        table.columns[table.column_count++] = &delayed;
    return table;
}

view_table view_rules(const json_t *results)
{
    static const view_column name = {"name", "Rule"}, clients = {"clients", "Clients"},
                             keys = {"clients", "Keys"};
    const json_t *rules = json_object_get(results, "rules");
    bool are_clients = true;
    for (size_t i = 0; i < json_array_size(rules); i++)
        are_clients &= counts_addresses(json_array_get(rules, i));
    view_table table =
        make_table("Rules", json_array_size(rules) > 1 ? rules : NULL,
                   (const view_column *[]){&name, &requests, &denied, &allowed, &delayed,
                                           are_clients ? &clients : &keys,
                                           are_clients ? &clients_denied : &keys_denied, NULL});
    if (has_any(rules, "denied_by_others"))
        g_strlcpy(table.legend,
                  "Each rule's own answers: what one allowed, another may have denied.",
                  sizeof table.legend);
    return table;
}

bool view_rule_says_it_all(const json_t *results)
{
    const json_t *rules = json_object_get(results, "rules");
    const json_t *rule = json_array_get(rules, 0);
    return json_array_size(rules) == 1 && !is_set_in(rule, "shadow") && counts_addresses(rule) &&
           count_in(rule, "requests") == count_in(results, "requests");
}

char *view_cell(const view_table *table, size_t row, size_t column)
{
    const json_t *item = view_row(table, row);
    const char *field = table->columns[column]->field;
    if (column)
        return g_strdup(json_is_false(json_object_get(item, "replayed"))
                            ? "-"
                            : figure_count(count_in(item, field)).text);
    if (item == table->top_row)
        return g_strdup("as written");
    if (is_set_in(item, "shadow"))
        return g_strconcat(text_in(item, field), " (shadow)", NULL);
    return g_strdup(strcmp(field, "time") == 0 ? view_time(text_in(item, field)).text
                                               : text_in(item, field));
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
