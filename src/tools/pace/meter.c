#include "tools/pace/meter.h"

#include "util/figures/figures.h"

#include <glib.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define REDRAW_US 250000
#define RATE_SPAN_US 1000000
#define BAR_WIDTH 20

pace_meter pace_meter_start(bool counts_bytes, uint64_t total_bytes, int64_t now_us)
{
    return (pace_meter){counts_bytes, total_bytes, .start_us = now_us,
                        .draw_us = now_us + REDRAW_US};
}

static double rate_since_mark(const pace_meter *meter, int64_t now_us)
{
    return (double)(meter->units - meter->mark_units) * G_USEC_PER_SEC /
           (double)MAX(now_us - meter->mark_us, 1);
}

void pace_meter_count(pace_meter *meter, uint64_t bytes, uint64_t units, int64_t now_us)
{
    bool is_first = !meter->units;
    meter->bytes += bytes;
    meter->units += units;
    if (!units)
        return;
    meter->written_us = now_us;
    if (!is_first && now_us - meter->mark_us < RATE_SPAN_US)
        return;
    meter->units_a_second = is_first ? 0 : rate_since_mark(meter, now_us);
    meter->mark_us = now_us;
    meter->mark_units = meter->units;
}

/* It falls once nothing has passed for longer than the rate accounts for. */
static double current_rate(const pace_meter *meter, int64_t now_us)
{
    double rate = meter->units_a_second > 0 ? meter->units_a_second
                                            : rate_since_mark(meter, meter->written_us);
    double idle_s = (double)(now_us - meter->written_us) / G_USEC_PER_SEC;
    return idle_s > 1 && idle_s * rate > 2 ? 0 : rate;
}

static void append_size(GString *line, uint64_t bytes)
{
    g_autofree char *text = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_auto(GStrv) words = g_strsplit(text, "\xC2\xA0", 2); /* GLib's no-break space */
    g_autofree char *plain = g_strjoinv(" ", words);
    g_string_append(line, plain);
}

static void append_rate(GString *line, double rate, bool counts_bytes)
{
    static const struct {
        const char *word;
        double seconds;
    } periods[] = {{"s", 1}, {"min", 60}, {"h", 3600}, {"day", 86400}};
    size_t i = 0;
    while (rate > 0 && rate * periods[i].seconds < 0.95 && i + 1 < G_N_ELEMENTS(periods))
        i++;
    double count = rate * periods[i].seconds;
    uint64_t whole = (uint64_t)(count + 1.0 / 2);
    if (counts_bytes)
        append_size(line, whole);
    else if (count < 100)
        g_string_append_printf(line, "%.1f", count);
    else
        g_string_append(line, figure_count(whole).text);
    g_string_append_printf(line, "/%s", periods[i].word);
}

static void append_bar(GString *line, const pace_meter *meter, double rate)
{
    uint64_t left_bytes = meter->total_bytes - MIN(meter->bytes, meter->total_bytes);
    int percent = (int)((meter->total_bytes - left_bytes) * 100 / meter->total_bytes);
    g_string_append_printf(line, "  [%-*.*s] %d%%", BAR_WIDTH, percent * BAR_WIDTH / 100,
                           "####################", percent);
    if (left_bytes && rate > 0) {
        double left_s = (double)left_bytes * (double)meter->units / (double)meter->bytes / rate;
        g_string_append_printf(line, ", %s left",
                               figure_span((int64_t)MIN(left_s, G_MAXINT32) + 1).text);
    }
}

static void draw(pace_meter *meter, int64_t now_us)
{
    g_autoptr(GString) line = g_string_new(NULL);
    if (meter->counts_bytes)
        append_size(line, meter->units);
    else
        g_string_append(line, figure_of(meter->units, "line").text);
    g_string_append_printf(line, " in %s, ",
                           figure_span((now_us - meter->start_us) / G_USEC_PER_SEC).text);
    double rate = current_rate(meter, now_us);
    append_rate(line, rate, meter->counts_bytes);
    if (meter->total_bytes)
        append_bar(line, meter, rate);

    struct winsize window; /* a line that wrapped could not be redrawn */
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col)
        g_string_truncate(line, window.ws_col - 1U);
    fprintf(stderr, "\r%s\033[K", line->str);
    meter->is_drawn = true;
    meter->draw_us = now_us + REDRAW_US;
}

void pace_meter_tick(pace_meter *meter, int64_t now_us)
{
    if (now_us >= meter->draw_us)
        draw(meter, now_us);
}

void pace_meter_erase(pace_meter *meter)
{
    if (meter->is_drawn)
        fputs("\r\033[K", stderr);
    meter->is_drawn = false;
}

void pace_meter_finish(pace_meter *meter, int64_t now_us)
{
    if (now_us - meter->start_us < REDRAW_US)
        return;
    draw(meter, now_us);
    fputc('\n', stderr);
}
