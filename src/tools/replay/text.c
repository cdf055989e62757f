/* The results for a terminal. */
#include "tools/replay/replay.h"
#include "tools/replay/view.h"

#include <inttypes.h>
#include <string.h>

#define LINE_WIDTH 80
#define WIDEST_NAME 48 /* a longer one pushes only its own row out */

static void write_row(GString *out, char *const *cells, const long *widths, size_t count)
{
    long padding = MAX(widths[0] - g_utf8_strlen(cells[0], -1), 0);
    g_string_append_printf(out, "  %s%*s", cells[0], (int)padding, "");
    for (size_t column = 1; column < count; column++)
        g_string_append_printf(out, "  %*s", (int)widths[column], cells[column]);
    g_string_append_c(out, '\n');
}

static void write_table(GString *out, view_table table)
{
    size_t row_count = json_array_size(table.rows);
    if (row_count == 0)
        return;
    long widths[G_N_ELEMENTS(table.columns)] = {0};
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (size_t row = 0; row <= row_count; row++) {
        for (size_t column = 0; column < table.column_count; column++) {
            char *cell =
                row ? view_cell(&table, row - 1, column) : g_strdup(table.columns[column]->heading);
            widths[column] = MAX(widths[column], MIN(g_utf8_strlen(cell, -1), WIDEST_NAME));
            g_ptr_array_add(cells, cell);
        }
    }
    g_string_append_printf(out, "\n%s\n", table.title);
    for (size_t row = 0; row <= row_count; row++)
        write_row(out, (char **)cells->pdata + row * table.column_count, widths,
                  table.column_count);
    if (table.legend)
        g_string_append_printf(out, "%s\n", table.legend);
}

static void write_count(GString *out, const json_t *part, const char *label, const char *field,
                        const char *clients_field)
{
    uint64_t count = count_in(part, field);
    uint64_t requests = count_in(part, "requests");
    g_string_append_printf(out, "  %-8s  %*s  %6s", label, (int)strlen(figure_count(requests).text),
                           figure_count(count).text, figure_share(count, requests).text);
    if (clients_field && count_in(part, clients_field))
        g_string_append_printf(out, "  from %s",
                               figure_of(count_in(part, clients_field), "client").text);
    g_string_append_c(out, '\n');
}

static void write_counts(GString *out, const json_t *part)
{
    write_count(out, part, "Requests", "requests", "clients");
    write_count(out, part, "Allowed", "allowed", NULL);
    write_count(out, part, "Delayed", "delayed", "clients_delayed");
    write_count(out, part, "Denied", "denied", "clients_denied");
}

static void write_suggestions(GString *out, const json_t *rule)
{
    const json_t *suggestions = json_object_get(rule, "suggestions");
    if (suggestions && json_array_size(suggestions) == 0)
        g_string_append(out, "\nNo suggestion: no client was only under the rule's own limit.\n");
    for (size_t i = 0; i < json_array_size(suggestions); i++) {
        const json_t *suggestion = json_array_get(suggestions, i);
        g_autofree char *promise = view_promise(suggestion);
        g_string_append_printf(out, "\n# %s\n%s", promise, text_in(suggestion, "yaml"));
    }
}

static void write_rule(GString *out, const json_t *rule, bool repeats_overall,
                       bool shows_comparison)
{
    g_autofree char *terms = view_terms(rule);
    g_string_append_printf(out, "\n== Rule %s: %s\n", text_in(rule, "name"), terms);
    if (count_in(rule, "requests") == 0) {
        bool is_replayed = json_is_true(json_object_get(rule, "replayed"));
        g_string_append(out, is_replayed ? "  It applied to no request.\n" : "  Left out.\n");
        return;
    }
    if (!repeats_overall)
        write_counts(out, rule);
    write_table(out, view_worst_keys(rule));
    write_table(out, view_worst_tenants(rule));
    write_table(out, view_busiest(rule));
    if (shows_comparison)
        write_table(out, view_comparison(rule));
    write_suggestions(out, rule);
}

static void write_note(GString *out, const char *message)
{
    size_t line_start = out->len;
    g_string_append(out, "  -");
    g_auto(GStrv) words = g_strsplit(message, " ", -1);
    for (char **word = words; *word; word++) {
        if (out->len - line_start + 1 + strlen(*word) > LINE_WIDTH) {
            line_start = out->len + 1;
            g_string_append(out, "\n   ");
        }
        g_string_append_printf(out, " %s", *word);
    }
    g_string_append_c(out, '\n');
}

/* These come last, where a terminal leaves them in view. */
static void write_warnings(GString *out, const json_t *results)
{
    const json_t *lines = json_object_get(results, "skipped_lines");
    uint64_t count = count_in(results, "skipped");
    if (count)
        g_string_append_printf(out, "\nSkipped %s%s\n", figure_of(count, "line").text,
                               count > json_array_size(lines) ? ", starting with" : "");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i);
        g_string_append_printf(out, "  %s:%" PRIu64 ": %s\n", text_in(line, "file"),
                               count_in(line, "line"), text_in(line, "problem"));
    }
    const json_t *notes = json_object_get(results, "notes");
    if (json_array_size(notes))
        g_string_append(out, "\nNotes\n");
    for (size_t i = 0; i < json_array_size(notes); i++)
        write_note(out, text_in(json_array_get(notes, i), "message"));
}

void replay_write_text(GString *out, const json_t *results, bool shows_comparison)
{
    g_autofree char *sources = view_sources(results);
    g_autofree char *span = view_span(results);
    g_string_append_printf(out, "%s\n%s\n\n", sources, span);
    write_counts(out, results);
    write_table(out, view_rules(results));
    bool is_one_rule = view_rule_says_it_all(results);
    if (!is_one_rule)
        write_table(out, view_worst_keys(results));
    write_table(out, view_busiest(results));
    const json_t *rules = json_object_get(results, "rules");
    for (size_t i = 0; i < json_array_size(rules); i++)
        write_rule(out, json_array_get(rules, i), is_one_rule, shows_comparison);
    write_warnings(out, results);
}
