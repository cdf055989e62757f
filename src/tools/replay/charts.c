#include "tools/replay/charts.h"

#include "tools/replay/markup.h"

#define GRID_LINES 4
#define MOST_TIME_LABELS 8

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}

static uint64_t largest(const json_t *list, const char *field)
{
    uint64_t most = 0;
    for (size_t i = 0; i < json_array_size(list); i++)
        most = MAX(most, count_in(json_array_get(list, i), field));
    return most;
}

/* A round distance between grid lines, with which the top one is at least `most`. */
static uint64_t grid_step(uint64_t most)
{
    static const uint64_t digits[] = {1, 2, 3, 4, 5, 6, 8};
    for (uint64_t power = 1;; power *= 10) {
        for (size_t i = 0; i < G_N_ELEMENTS(digits); i++) {
            if (digits[i] * power * GRID_LINES >= most)
                return digits[i] * power;
        }
    }
}

static int64_t unix_time_s(const json_t *step)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text_in(step, "time"), NULL);
    return g_date_time_to_unix(time);
}

static int64_t label_gap_s(int64_t step_s, size_t step_count)
{
    static const int round_s[] = {1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 10800, 21600};
    int64_t least_s = step_s * (int64_t)((step_count + MOST_TIME_LABELS - 1) / MOST_TIME_LABELS);
    int64_t gap_s = round_s[0];
    for (size_t i = 1; gap_s < least_s || gap_s % step_s; i++)
        gap_s = i < G_N_ELEMENTS(round_s) ? round_s[i] : 2 * gap_s;
    return gap_s;
}

static void write_time_labels(GString *out, const json_t *steps, int64_t step_s)
{
    int64_t gap_s = label_gap_s(step_s, json_array_size(steps));
    int64_t start_s = unix_time_s(json_array_get(steps, 0));
    g_string_append(out, "<div class=times>");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        int64_t time_s = start_s + (int64_t)i * step_s;
        if (time_s % gap_s)
            continue;
        g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(time_s);
        g_autofree char *label = g_date_time_format(time, gap_s > 16 * 86400    ? "%b %Y"
                                                          : gap_s % 60          ? "%T"
                                                          : time_s % 86400 == 0 ? "%-d %b"
                                                                                : "%R");
        markup(out, "<span style=\"left:%.2f%%\">%s</span>", percent(i, json_array_size(steps)),
               label);
    }
    g_string_append(out, "</div>\n");
}

typedef struct slice {
    const char *kind; /* its class in the style sheet */
    uint64_t count;
} slice;

static void write_swatch(GString *out, const char *kind, const char *label)
{
    markup(out, "<span><i class=%s></i>%s</span>", kind, label);
}

static void write_column(GString *out, const json_t *step, uint64_t top)
{
    markup(
        out, "<div title=\"%s: %s, %s delayed, %s denied\">", view_time(text_in(step, "time")).text,
        figure_of(count_in(step, "requests"), "request").text,
        figure_count(count_in(step, "delayed")).text, figure_count(count_in(step, "denied")).text);
    uint64_t shadow = count_in(step, "shadow_denied");
    /* A request may be both, and the column must not outgrow its requests. */
    uint64_t delayed = MIN(count_in(step, "delayed"), count_in(step, "allowed") - shadow);
    const slice parts[] = {{"denied", count_in(step, "denied")},
                           {"shadow", shadow},
                           {"delayed", delayed},
                           {"allowed", count_in(step, "allowed") - shadow - delayed}};
    for (const slice *one = parts; one < parts + G_N_ELEMENTS(parts); one++) {
        if (one->count)
            markup(out, "<i class=%s style=\"height:%.2f%%\"></i>", one->kind,
                   percent(one->count, top));
    }
    g_string_append(out, "</div>\n");
}

static void write_traffic_legend(GString *out, const json_t *results, const json_t *timeline)
{
    markup(out, "<p class=legend><span>Requests in each %s, UTC",
           view_length(json_object_get(timeline, "seconds")).text);
    if (count_in(timeline, "left_out"))
        markup(out, ", without %s dated far from the rest",
               figure_count(count_in(timeline, "left_out")).text);
    g_string_append(out, "</span>");
    write_swatch(out, "allowed", count_in(results, "delayed") ? "Allowed at once" : "Allowed");
    if (count_in(results, "delayed"))
        write_swatch(out, "delayed", "Delayed");
    if (count_in(results, "shadow_denied"))
        write_swatch(out, "shadow", "Shadow denied");
    write_swatch(out, "denied", "Denied");
    g_string_append(out, "</p>\n");
}

/* A finger and a sheet of paper have no hover. */
static void write_numbers(GString *out, const json_t *results)
{
    view_table table = view_timeline(results);
    markup(out, "<details><summary>%s</summary><div class=numbers>", table.title);
    markup_table(out, &table, true);
    g_string_append(out, "</div></details>");
}

void chart_traffic(GString *out, const json_t *results)
{
    const json_t *timeline = json_object_get(results, "timeline");
    const json_t *steps = json_object_get(timeline, "steps");
    uint64_t grid = grid_step(largest(steps, "requests"));
    g_string_append(out, "<section class=\"card long\"><h3>Traffic and denials</h3>");
    write_traffic_legend(out, results, timeline);
    g_string_append(out, "<div class=traffic role=img aria-label=\"Requests and denials over "
                         "time\"><div class=scale>");
    for (int line = GRID_LINES; line >= 0; line--)
        markup(out, "<span>%s</span>", figure_count(grid * (uint64_t)line).text);
    markup(out, "</div><div class=\"columns %s\">\n", json_array_size(steps) > 60 ? "many" : "few");
    for (size_t i = 0; i < json_array_size(steps); i++)
        write_column(out, json_array_get(steps, i), grid * GRID_LINES);
    g_string_append(out, "</div>");
    write_time_labels(out, steps, (int64_t)count_in(timeline, "seconds"));
    g_string_append(out, "</div>");
    write_numbers(out, results);
    g_string_append(out, "</section>\n");
}

static void write_range(GString *out, const json_t *range, uint64_t most)
{
    uint64_t from = count_in(range, "from");
    uint64_t to = count_in(range, "to");
    uint64_t clients = count_in(range, "clients");
    uint64_t denied = count_in(range, "clients_denied");
    uint64_t delayed = count_in(range, "others_delayed");
    const slice parts[] = {
        {"allowed", clients - denied - delayed}, {"delayed", delayed}, {"denied", denied}};
    markup(out, "<span>%s%s%s</span><div>", figure_count(from).text, from < to ? "–" : "",
           from < to ? figure_count(to).text : "");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i].count)
            markup(out, "<i class=%s style=\"width:%.2f%%\"></i>", parts[i].kind,
                   percent(parts[i].count, most));
    }
    markup(out, "</div><p><b>%s</b>", figure_count(clients).text);
    for (size_t i = 1; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i].count)
            markup(out, " <small>%s %s</small>", figure_count(parts[i].count).text, parts[i].kind);
    }
    g_string_append(out, "</p>\n");
}

static void write_limit(GString *out, const json_t *rule)
{
    bool has_others =
        count_in(rule, "tier_count") || text_in(rule, "limit_from") || text_in(rule, "burst_from");
    markup(out, "<p class=limit>%s %s", has_others ? "The rule's own limit:" : "Limit",
           text_in(rule, "limit"));
    if (count_in(rule, "burst"))
        markup(out, ", burst %s", figure_count(count_in(rule, "burst")).text);
    g_string_append(out, "</p>\n");
}

void chart_peaks(GString *out, const json_t *rule)
{
    const json_t *ranges = json_object_get(rule, "peaks");
    g_autofree char *noun = g_strdup(view_noun(rule));
    noun[0] = g_ascii_toupper(noun[0]);
    markup(out,
           "<section class=card><h3>%ss by peak rate</h3><p class=legend><span>The most that each "
           "asked for in any %s</span>",
           noun, view_length(json_object_get(rule, "period")).text);
    bool has_delayed = largest(ranges, "others_delayed");
    write_swatch(out, "allowed", has_delayed ? "Untouched" : "Never denied");
    if (has_delayed)
        write_swatch(out, "delayed", "Only delayed");
    write_swatch(out, "denied", "Denied at least once");
    g_string_append(out, "</p><div class=peaks>\n");
    for (size_t i = 0; i < json_array_size(ranges); i++) {
        const json_t *range = json_array_get(ranges, i);
        write_range(out, range, largest(ranges, "clients"));
        if (json_object_get(rule, "count") && count_in(range, "to") == count_in(rule, "count"))
            write_limit(out, rule);
    }
    g_string_append(out, "</div></section>\n");
}
