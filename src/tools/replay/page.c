/* The results as one HTML page, with no script and nothing to fetch. */
#include "tools/replay/charts.h"
#include "tools/replay/markup.h"
#include "tools/replay/replay.h"

#include <inttypes.h>
#include <string.h>

extern const char replay_style[];

static void write_row(GString *out, const view_table *table, size_t row, const char *current)
{
    for (size_t column = 0; column < table->column_count; column++) {
        g_autofree char *cell = view_cell(table, row, column);
        bool is_bad = strcmp(table->columns[column]->field, "denied") == 0 &&
                      count_in(json_array_get(table->rows, row), "denied");
        if (column)
            markup(out, is_bad ? "<td class=bad>%s</td>" : "<td>%s</td>", cell);
        else if (g_strcmp0(cell, current) == 0)
            markup(out, "<tr><th scope=row>%s <em>this rule</em></th>", cell);
        else
            markup(out, "<tr><th scope=row>%s</th>", cell);
    }
    g_string_append(out, "</tr>\n");
}

/* `current` is the name of a row to mark, or NULL. */
static void write_table(GString *out, view_table table, const char *current)
{
    if (json_array_size(table.rows) == 0)
        return;
    markup(out, "<section class=card><h3>%s</h3>", table.title);
    if (table.legend)
        markup(out, "<p class=legend>%s</p>", table.legend);
    markup(out, "<div class=scroll><table class=by-%s><thead><tr>", table.columns[0]->field);
    for (size_t column = 0; column < table.column_count; column++)
        markup(out, "<th scope=col>%s</th>", table.columns[column]->heading);
    g_string_append(out, "</tr></thead><tbody>\n");
    for (size_t row = 0; row < json_array_size(table.rows); row++)
        write_row(out, &table, row, current);
    g_string_append(out, "</tbody></table></div></section>\n");
}

static void write_tile(GString *out, const json_t *part, const char *label, const char *field,
                       const char *whole_field)
{
    uint64_t count = count_in(part, field);
    uint64_t whole = count_in(part, whole_field);
    markup(out, "<div class=\"card%s\"><dt>%s</dt><dd><b>%s</b>",
           count && strstr(field, "denied") ? " bad" : "", label, figure_count(count).text);
    if (strcmp(field, "requests") == 0)
        markup(out, "from %s</dd></div>\n", figure_of(whole, "client").text);
    else
        markup(out, "%s of %s</dd></div>\n", figure_share(count, whole).text, whole_field);
}

static void write_tiles(GString *out, const json_t *part)
{
    g_string_append(out, "<dl class=tiles>\n");
    write_tile(out, part, "Requests", "requests", "clients");
    write_tile(out, part, "Allowed", "allowed", "requests");
    write_tile(out, part, "Delayed", "delayed", "requests");
    write_tile(out, part, "Denied", "denied", "requests");
    write_tile(out, part, "Clients denied", "clients_denied", "clients");
    g_string_append(out, "</dl>\n");
}

static void write_warnings(GString *out, const json_t *results)
{
    const json_t *notes = json_object_get(results, "notes");
    const json_t *lines = json_object_get(results, "skipped_lines");
    if (json_array_size(notes) + json_array_size(lines) == 0)
        return;
    g_string_append(out, "<section class=\"card notes\"><h3>Notes</h3><ul>\n");
    for (size_t i = 0; i < json_array_size(notes); i++)
        markup(out, "<li>%s\n", text_in(json_array_get(notes, i), "message"));
    if (json_array_size(lines))
        markup(out, "<li>Skipped %s:\n", figure_of(count_in(results, "skipped"), "line").text);
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i);
        markup(out, "<code>%s:%" PRIu64 ": %s</code>\n", text_in(line, "file"),
               count_in(line, "line"), text_in(line, "problem"));
    }
    g_string_append(out, "</ul></section>\n");
}

static void write_suggestions(GString *out, const json_t *suggestions)
{
    if (json_array_size(suggestions) == 0)
        return;
    g_string_append(out, "<section class=card><h3>Suggested limits</h3>\n");
    for (size_t i = 0; i < json_array_size(suggestions); i++) {
        const json_t *suggestion = json_array_get(suggestions, i);
        g_autofree char *promise = view_promise(suggestion);
        markup(out, "<p class=legend>%s</p><pre>%s</pre>\n", promise, text_in(suggestion, "yaml"));
    }
    g_string_append(out, "</section>\n");
}

static void write_rule(GString *out, const json_t *rule, bool repeats_overall)
{
    g_autofree char *terms = view_terms(rule);
    markup(out, "<header><h2>Rule <code>%s</code></h2><p>%s</p></header>\n", text_in(rule, "name"),
           terms);
    if (count_in(rule, "requests") == 0) {
        bool is_replayed = json_is_true(json_object_get(rule, "replayed"));
        markup(out, "<p class=\"card legend\">%s</p>\n",
               is_replayed ? "It applied to no request." : "Left out; see the notes.");
        return;
    }
    if (!repeats_overall)
        write_tiles(out, rule);
    g_string_append(out, "<div class=pairs>\n");
    if (json_object_get(rule, "peaks"))
        chart_peaks(out, rule);
    write_table(out, view_worst_keys(rule), NULL);
    write_table(out, view_worst_tenants(rule), NULL);
    write_table(out, view_busiest(rule), NULL);
    write_suggestions(out, json_object_get(rule, "suggestions"));
    g_string_append(out, "</div>\n");
    write_table(out, view_comparison(rule), text_in(rule, "algorithm"));
}

static void write_head(GString *out, const json_t *results)
{
    g_autofree char *sources = view_sources(results);
    g_autofree char *span = view_span(results);
    g_string_append(out, "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
                         "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
                         "<meta http-equiv=Content-Security-Policy "
                         "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n");
    markup(out, "<title>Ration replay: %s</title>\n", sources);
    g_string_append_printf(out, "<style>\n%s</style>\n", replay_style);
    markup(out,
           "<main>\n<header><p class=brand>Ration replay</p>"
           "<h1>This policy would have denied %s of %s</h1><p>%s<br>%s</p></header>\n",
           count_in(results, "denied") ? figure_count(count_in(results, "denied")).text : "none",
           figure_of(count_in(results, "requests"), "request").text, sources, span);
}

void replay_write_page(GString *out, const json_t *results)
{
    bool is_one_rule = view_rule_says_it_all(results);
    write_head(out, results);
    write_tiles(out, results);
    write_warnings(out, results);
    chart_traffic(out, results);
    write_table(out, view_rules(results), NULL);
    if (!is_one_rule) {
        g_string_append(out, "<div class=pairs>\n");
        write_table(out, view_worst_keys(results), NULL);
        write_table(out, view_busiest(results), NULL);
        g_string_append(out, "</div>\n");
    }
    const json_t *rules = json_object_get(results, "rules");
    for (size_t i = 0; i < json_array_size(rules); i++)
        write_rule(out, json_array_get(rules, i), is_one_rule);
    g_string_append(out, "</main>\n</html>\n");
}
