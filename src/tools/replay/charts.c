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

static void write_column(GString *out, const json_t *step, uint64_t top)
{
    uint64_t delayed = count_in(step, "delayed");
    uint64_t denied = count_in(step, "denied");
    markup(out, "<div title=\"%s: %s, %s delayed, %s denied\">",
           view_time(text_in(step, "time")).text,
           figure_of(count_in(step, "requests"), "request").text, figure_count(delayed).text,
           figure_count(denied).text);
    const struct {
        const char *kind;
        uint64_t count;
    } parts[] = {
        {"denied", denied}, {"delayed", delayed}, {"allowed", count_in(step, "allowed") - delayed}};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i].count)
            markup(out, "<i class=%s style=\"height:%.2f%%\"></i>", parts[i].kind,
                   percent(parts[i].count, top));
    }
    g_string_append(out, "</div>\n");
}

void chart_traffic(GString *out, const json_t *results)
{
    const json_t *timeline = json_object_get(results, "timeline");
    const json_t *steps = json_object_get(timeline, "steps");
    uint64_t grid = grid_step(largest(steps, "requests"));
    markup(out,
           "<section class=card><h3>Traffic and denials</h3>"
           "<p class=legend><span>Requests in each %s, UTC</span>"
           "<span><i class=allowed></i>Allowed</span>",
           view_length(json_object_get(timeline, "seconds")).text);
    if (count_in(results, "delayed"))
        g_string_append(out, "<span><i class=delayed></i>Delayed</span>");
    g_string_append(out, "<span><i class=denied></i>Denied</span></p>\n"
                         "<div class=traffic role=img aria-label=\"Requests and denials over "
                         "time\"><div class=scale>");
    for (int line = GRID_LINES; line >= 0; line--)
        markup(out, "<span>%s</span>", figure_count(grid * (uint64_t)line).text);
    markup(out, "</div><div class=\"columns %s\">\n", json_array_size(steps) > 60 ? "many" : "few");
    for (size_t i = 0; i < json_array_size(steps); i++)
        write_column(out, json_array_get(steps, i), grid * GRID_LINES);
    g_string_append(out, "</div>");
    write_time_labels(out, steps, (int64_t)count_in(timeline, "seconds"));
    g_string_append(out, "</div></section>\n");
}

static void write_range(GString *out, const json_t *range, uint64_t most, bool is_over)
{
    uint64_t from = count_in(range, "from");
    uint64_t to = count_in(range, "to");
    uint64_t clients = count_in(range, "clients");
    markup(out, "<span>%s%s%s</span><div>", figure_count(from).text, from < to ? "–" : "",
           from < to ? figure_count(to).text : "");
    if (clients)
        markup(out, "<i class=%s style=\"width:%.2f%%\"></i>", is_over ? "denied" : "allowed",
               percent(clients, most));
    markup(out, "</div><b>%s</b>\n", figure_count(clients).text);
}

void chart_peaks(GString *out, const json_t *rule)
{
    const json_t *ranges = json_object_get(rule, "peaks");
    bool has_limit = json_object_get(rule, "count") != NULL;
    markup(out,
           "<section class=card><h3>Clients by peak rate</h3><p class=legend>The most that each "
           "asked for in any %s</p><div class=peaks>\n",
           view_length(json_object_get(rule, "period")).text);
    for (size_t i = 0; i < json_array_size(ranges); i++) {
        const json_t *range = json_array_get(ranges, i);
        write_range(out, range, largest(ranges, "clients"),
                    has_limit && count_in(range, "to") > count_in(rule, "count"));
        if (has_limit && count_in(range, "to") == count_in(rule, "count"))
            markup(out, "<p class=limit>Limit %s%s</p>\n", text_in(rule, "limit"),
                   count_in(rule, "tier_count") ? ", outside tiers" : "");
    }
    g_string_append(out, "</div></section>\n");
}
