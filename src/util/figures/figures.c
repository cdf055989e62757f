#include "util/figures/figures.h"

#include <glib.h>
#include <inttypes.h>

G_GNUC_PRINTF(1, 2) static figure printed(const char *format, ...)
{
    figure made;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    return made;
}

figure figure_count(uint64_t count)
{
    figure groups = {""};
    for (; count >= 1000; count /= 1000)
        groups = printed(",%03" PRIu64 "%s", count % 1000, groups.text);
    return printed("%" PRIu64 "%s", count, groups.text);
}

figure figure_of(uint64_t count, const char *noun)
{
    return printed("%s %s%s", figure_count(count).text, noun, count == 1 ? "" : "s");
}

figure figure_span(int64_t length_s)
{
    static const struct {
        int64_t length_s;
        const char *name;
    } units[] = {{86400, "d"}, {3600, "h"}, {60, "min"}, {1, "s"}};
    for (size_t i = 0; i + 1 < G_N_ELEMENTS(units); i++) {
        int64_t whole = length_s / units[i].length_s;
        int64_t rest = length_s % units[i].length_s / units[i + 1].length_s;
        if (whole && rest)
            return printed("%" PRId64 " %s %" PRId64 " %s", whole, units[i].name, rest,
                           units[i + 1].name);
        if (whole)
            return printed("%" PRId64 " %s", whole, units[i].name);
    }
    return printed("%" PRId64 " s", length_s);
}

figure figure_share(uint64_t part, uint64_t whole)
{
    if (part == 0 || part == whole)
        return printed("%d%%", part ? 100 : 0);
    double percent = 100 * (double)part / (double)whole;
    if (percent < 0.1)
        return printed("<0.1%%");
    return percent > 99.9 ? printed(">99.9%%") : printed("%.1f%%", percent);
}
