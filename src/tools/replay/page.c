/* The results as one HTML page, with no script and nothing to fetch. */
#include "tools/replay/charts.h"
#include "tools/replay/markup.h"
#include "tools/replay/phrases.h"
#include "tools/replay/replay.h"

#include <inttypes.h>
#include <string.h>

extern const char replay_style[];

static void write_table(GString *out, view_table table)
{
    if (view_row_count(&table) == 0)
        return;
    markup(out, "<section class=card><h3>%s</h3>", table.title);
    if (*table.legend)
        markup(out, "<p class=legend>%s</p>", table.legend);
    markup_table(out, &table, false);
    g_string_append(out, "</section>\n");
}

static void write_tile(GString *out, const char *label, const json_t *part, const char *field,
                       const char *remark)
{
    uint64_t count = count_in(part, field);
    markup(out, "<div class=\"card%s\"><dt>%s</dt><dd><b>%s</b>%s</dd></div>\n",
           count && strstr(field, "denied") ? " bad" : "", label, figure_count(count).text, remark);
}

/* `more` may be NULL. */
static void write_share(GString *out, const char *label, const json_t *part, const char *field,
                        const char *more)
{
    g_autofree char *remark = g_strdup_printf(
        "%s of requests%s%s", figure_share(count_in(part, field), count_in(part, "requests")).text,
        more ? ", " : "", more ? more : "");
    write_tile(out, label, part, field, remark);
}

static void write_clients(GString *out, const char *what, const json_t *part, const char *field)
{
    if (!view_counts_clients(part))
        return;
    g_autofree char *label = g_strdup_printf("%ss %s", view_noun(part), what);
    g_autofree char *remark = g_strdup_printf(
        "%s of %ss", figure_share(count_in(part, field), count_in(part, "clients")).text,
        view_noun(part));
    label[0] = g_ascii_toupper(label[0]);
    write_tile(out, label, part, field, remark);
}

static void write_tiles(GString *out, const json_t *part)
{
    g_autofree char *from =
        g_strconcat("from ", figure_of(count_in(part, "clients"), view_noun(part)).text, NULL);
    g_autofree char *allowed = phrase_allowed(part);
    g_string_append(out, "<dl class=tiles>\n");
    write_tile(out, "Requests", part, "requests", view_counts_clients(part) ? from : "");
    write_share(out, "Allowed", part, "allowed", allowed);
    write_share(out, "Delayed", part, "delayed", NULL);
    write_share(out, "Denied", part, "denied", NULL);
    write_clients(out, "denied", part, "clients_denied");
    if (count_in(part, "shadow_denied")) {
        g_autofree char *whose = g_strconcat(
            "from ", figure_of(count_in(part, "clients_shadow_denied"), "client").text, NULL);
        write_share(out, "Shadow denied", part, "shadow_denied",
                    view_counts_clients(part) ? whose : NULL);
    }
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

static void write_suggestions(GString *out, const json_t *rule)
{
    const json_t *suggestions = json_object_get(rule, "suggestions");
    if (!suggestions)
        return;
    g_string_append(out, "<section class=card><h3>Suggested limits</h3>\n");
    if (phrase_no_suggestion(rule))
        markup(out, "<p class=legend>%s</p>\n", phrase_no_suggestion(rule));
    for (size_t i = 0; i < json_array_size(suggestions); i++) {
        const json_t *suggestion = json_array_get(suggestions, i);
        g_autofree char *promise = phrase_promise(rule, suggestion);
        markup(out, "<p class=\"legend promise\">%s</p><pre>%s</pre>\n", promise,
               text_in(suggestion, "yaml"));
    }
    g_string_append(out, "</section>\n");
}

static void write_rule(GString *out, const json_t *rule, bool repeats_overall)
{
    g_autofree char *terms = phrase_terms(rule);
    markup(out, "<header><h2>Rule <code>%s</code></h2><p>%s</p></header>\n", text_in(rule, "name"),
           terms);
    if (count_in(rule, "requests") == 0) {
        bool is_replayed = is_set_in(rule, "replayed");
        markup(out, "<p class=\"card legend\">%s</p>\n",
               is_replayed ? "It applied to no request." : "Left out; see the notes.");
        return;
    }
    if (!repeats_overall)
        write_tiles(out, rule);
    g_string_append(out, "<div class=pairs>\n");
    if (json_object_get(rule, "peaks"))
        chart_peaks(out, rule);
    write_table(out, view_worst_keys(rule));
    write_table(out, view_worst_tenants(rule));
    write_table(out, view_busiest(rule));
    write_suggestions(out, rule);
    g_string_append(out, "</div>\n");
    write_table(out, view_comparison(rule));
}

static void write_head(GString *out, const json_t *results)
{
    g_autofree char *sources = phrase_sources(results);
    g_autofree char *span = phrase_span(results);
    g_autofree char *headline = phrase_headline(results);
    g_string_append(out, "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
                         "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
                         "<meta http-equiv=Content-Security-Policy "
                         "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n");
    markup(out, "<title>Ration replay: %s</title>\n", sources);
    g_string_append_printf(out, "<style>\n%s</style>\n", replay_style);
    markup(out,
           "<main>\n<header><p class=brand>Ration replay</p><h1>%s</h1><p>%s<br>%s</p></header>\n",
           headline, sources, span);
}

void replay_write_page(GString *out, const json_t *results)
{
    bool is_one_rule = view_rule_says_it_all(results);
    write_head(out, results);
    write_tiles(out, results);
    write_warnings(out, results);
    chart_traffic(out, results);
    write_table(out, view_rules(results));
    if (!is_one_rule) {
        g_string_append(out, "<div class=pairs>\n");
        write_table(out, view_worst_keys(results));
        write_table(out, view_busiest(results));
        g_string_append(out, "</div>\n");
    }
    const json_t *rules = json_object_get(results, "rules");
    for (size_t i = 0; i < json_array_size(rules); i++)
        write_rule(out, json_array_get(rules, i), is_one_rule);
    g_string_append(out, "</main>\n</html>\n");
}
