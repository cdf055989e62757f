/* The results for a terminal. */
#include "tools/replay/phrases.h"
#include "tools/replay/replay.h"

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

/* `start` begins the first line, and `indent` the others. */
static void write_wrapped(GString *out, const char *start, const char *indent, const char *text)
{
    size_t line_start = out->len;
    g_string_append(out, start);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    for (char **word = words; *word; word++) {
        if (word > words && out->len - line_start + 1 + strlen(*word) > LINE_WIDTH) {
            line_start = out->len + 1;
            g_string_append_printf(out, "\n%s", indent);
        } else if (word > words) {
            g_string_append_c(out, ' ');
        }
        g_string_append(out, *word);
    }
    g_string_append_c(out, '\n');
}

static void write_table(GString *out, view_table table)
{
    size_t row_count = view_row_count(&table);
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
    if (*table.legend)
        write_wrapped(out, "", "", table.legend);
}

/* `remark` is NULL, or text that this frees. */
static void write_count(GString *out, const json_t *part, const char *label, const char *field,
                        char *remark)
{
    uint64_t count = count_in(part, field);
    uint64_t requests = count_in(part, "requests");
    g_string_append_printf(out, "  %-8s  %*s  %6s%s%s\n", label,
                           (int)strlen(figure_count(requests).text), figure_count(count).text,
                           figure_share(count, requests).text, remark ? "  " : "",
                           remark ? remark : "");
    g_free(remark);
}

static char *from_clients(const json_t *part, const char *field)
{
    if (!view_counts_clients(part) || !count_in(part, field))
        return NULL;
    return g_strconcat("from ", figure_of(count_in(part, field), view_noun(part)).text, NULL);
}

static void write_counts(GString *out, const json_t *part)
{
    write_count(out, part, "Requests", "requests", from_clients(part, "clients"));
    write_count(out, part, "Allowed", "allowed", phrase_allowed(part));
    write_count(out, part, "Delayed", "delayed", from_clients(part, "clients_delayed"));
    write_count(out, part, "Denied", "denied", from_clients(part, "clients_denied"));
    if (!count_in(part, "shadow_denied"))
        return;
    write_count(out, part, "Shadow", "shadow_denied", from_clients(part, "clients_shadow_denied"));
    g_string_append(out, "Shadow: allowed, but a shadow rule would have denied them.\n");
}

static void write_suggestions(GString *out, const json_t *rule)
{
    if (phrase_no_suggestion(rule))
        g_string_append_printf(out, "\n%s\n", phrase_no_suggestion(rule));
    const json_t *suggestions = json_object_get(rule, "suggestions");
    for (size_t i = 0; i < json_array_size(suggestions); i++) {
        const json_t *suggestion = json_array_get(suggestions, i);
        g_autofree char *promise = phrase_promise(rule, suggestion);
        g_auto(GStrv) lines = g_strsplit(promise, "\n", -1);
        g_string_append_c(out, '\n');
        for (char **line = lines; *line; line++)
            write_wrapped(out, "# ", "# ", *line);
        g_string_append(out, text_in(suggestion, "yaml"));
    }
}

static void write_rule(GString *out, const json_t *rule, bool repeats_overall,
                       bool shows_comparison)
{
    g_autofree char *terms = phrase_terms(rule);
    g_string_append_printf(out, "\n== Rule %s: %s\n", text_in(rule, "name"), terms);
    if (count_in(rule, "requests") == 0) {
        bool is_replayed = is_set_in(rule, "replayed");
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
        write_wrapped(out, "  - ", "    ", text_in(json_array_get(notes, i), "message"));
}

void replay_write_text(GString *out, const json_t *results, bool shows_comparison)
{
    g_autofree char *sources = phrase_sources(results);
    g_autofree char *span = phrase_span(results);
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
