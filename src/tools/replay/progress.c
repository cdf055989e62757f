#include "tools/replay/progress.h"

#include "util/figures/figures.h"

#include <glib.h>
#include <stdio.h>

#define PATIENCE_US 500000
#define REDRAW_US 100000

progress progress_start(void)
{
    return (progress){.next_us = g_get_monotonic_time() + PATIENCE_US};
}

void progress_say(const progress *bar, const char *words)
{
    if (bar->is_drawn)
        fprintf(stderr, "\r%s\033[K", words);
}

void progress_show(progress *bar, uint64_t requests, uint64_t read_bytes, uint64_t total_bytes)
{
    static const char full[] = "##############################";
    const int width = (int)sizeof full - 1;
    int64_t now_us = g_get_monotonic_time();
    if (now_us < bar->next_us)
        return;
    *bar = (progress){.next_us = now_us + REDRAW_US, .is_drawn = true};
    g_autoptr(GString) line = g_string_new(NULL);
    if (total_bytes) {
        int percent = (int)(MIN(read_bytes, total_bytes) * 100 / total_bytes);
        g_string_printf(line, "[%-*.*s] %3d%%  ", width, percent * width / 100, full, percent);
    }
    progress_say(bar, g_string_append(line, figure_of(requests, "request").text)->str);
}
