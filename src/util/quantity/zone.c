#include "util/quantity/zone.h"

#include "util/text/text.h"

#include <stdio.h>

#define EXAMPLE "Europe/Tallinn"

/* GLib would also take a file's path, or a POSIX rule, in which UTC+3 is three hours behind UTC. */
static bool is_name_or_offset(const char *zone)
{
    return g_regex_match_simple("^([+-]\\d\\d:\\d\\d|[A-Z][A-Za-z_-]*(/[A-Z][\\w+-]*)*)\\z", zone,
                                0, 0);
}

static const char *folder(void)
{
    const char *named = g_getenv("TZDIR");
    return named ? named : "/usr/share/zoneinfo";
}

/* All of tzdata as text. NULL if it is not installed; else g_free it. */
static char *read_source(void)
{
    g_autofree char *path = g_build_filename(folder(), "tzdata.zi", NULL);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

/* Some systems keep the files of old names, such as US/Eastern, in a package of their own. The
 * source still has a line for each: "L America/New_York US/Eastern". */
static GTimeZone *follow_link(const char *name)
{
    g_autofree char *source = read_source();
    g_autofree char *ending = g_strconcat(" ", name, "\n", NULL);
    for (char *end = source; end && (end = strstr(end, ending)); end++) {
        const char *line = end;
        while (line > source && line[-1] != '\n')
            line--;
        char target[128];
        if (sscanf(line, "L %127s", target) == 1 && is_name_or_offset(target))
            return g_time_zone_new_identifier(target);
    }
    return NULL;
}

GTimeZone *rn_zone_find(const char *name)
{
    if (g_ascii_strcasecmp(name, "UTC") == 0)
        return g_time_zone_new_utc();
    if (!is_name_or_offset(name))
        return NULL;
    GTimeZone *zone = g_time_zone_new_identifier(name);
    return zone ? zone : follow_link(name);
}

char *rn_zone_advice(void)
{
    g_autoptr(GTimeZone) example = g_time_zone_new_identifier(EXAMPLE);
    if (!example)
        return g_strdup_printf("there is no tzdata in %s, so %s, or write an offset, like +05:30",
                               rn_quote(ration_text_of(folder())).text,
                               g_getenv("TZDIR") ? "correct or unset TZDIR"
                                                 : "install the tzdata package");
    g_autofree char *source = read_source();
    return g_strconcat("write a name from the tzdata package, like " EXAMPLE
                       ", or an offset, like +05:30",
                       source ? "" : "; an old name may need the tzdata-legacy package", NULL);
}
