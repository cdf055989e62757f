#include "tools/replay/log/times.h"

#include <stdlib.h>

#define LONGEST 64
#define YEAR "(?<year>\\d{4})"
#define MONTH "(?<month>\\d\\d?)"
#define MONTH_NAME "(?<month>[a-z]{3})[a-z]*"
#define DAY "(?<day>\\d\\d?)"

static const char spellings[] =
    "^(?:[a-z]{3},? )?"
    "(?:" YEAR "[-/.]" MONTH "[-/.]" DAY "|" DAY "\\." MONTH "\\." YEAR "|" DAY "[-/ ]" MONTH_NAME
    "[-/ ]" YEAR "|" MONTH_NAME " " DAY ",? " YEAR ")"
    "(?:,? +|T|:| @ | - )"
    "(?<hour>\\d\\d?)(?<rest>:\\d\\d:\\d\\d(?:[.,]\\d+)?) ?(?<half>[ap]m)?"
    " ?(?:Z|UTC|GMT)?(?:(?<zone>[-+]\\d\\d:?\\d\\d)(?: [a-z]+)?)?$";

static int number_in(const GMatchInfo *match, const char *group)
{
    static const char *const months[] = {"jan", "feb", "mar", "apr", "may", "jun",
                                         "jul", "aug", "sep", "oct", "nov", "dec"};
    g_autofree char *text = g_match_info_fetch_named(match, group);
    for (size_t i = 0; i < G_N_ELEMENTS(months); i++) {
        if (g_ascii_strcasecmp(text, months[i]) == 0)
            return (int)i + 1;
    }
    return (int)strtol(text, NULL, 10);
}

static bool read_respelt(ration_text text, timestamp *stamp)
{
    static GRegex *known;
    if (!known)
        known = g_regex_new(spellings, G_REGEX_RAW | G_REGEX_CASELESS | G_REGEX_DUPNAMES, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (text.size == 0 || text.size > LONGEST ||
        !g_regex_match_full(known, text.data, (gssize)text.size, 0, 0, &match, NULL))
        return false;
    g_autofree char *rest = g_match_info_fetch_named(match, "rest");
    g_autofree char *half = g_match_info_fetch_named(match, "half");
    g_autofree char *zone = g_match_info_fetch_named(match, "zone");
    int hour = number_in(match, "hour");
    if (half && *half)
        hour = hour % 12 + (g_ascii_tolower(*half) == 'p' ? 12 : 0);
    g_autofree char *iso = g_strdup_printf("%04d-%02d-%02dT%02d%s%s", number_in(match, "year"),
                                           number_in(match, "month"), number_in(match, "day"), hour,
                                           rest, zone ? zone : "");
    return rn_timestamp_read(ration_text_of(iso), stamp);
}

bool times_read(ration_text text, timestamp *stamp)
{
    return rn_timestamp_read(text, stamp) || read_respelt(text, stamp);
}

static bool read_with_date(ration_text date, ration_text time, timestamp *stamp)
{
    char both[LONGEST];
    int size = g_snprintf(both, sizeof both, "%.*s %.*s", (int)date.size, date.data, (int)time.size,
                          time.data);
    return date.size && (size_t)size < sizeof both &&
           times_read(rn_text_trim(ration_text_of(both)), stamp);
}

bool times_of_line(const fields *found, timestamp *stamp)
{
    ration_text time = fields_get(found, ROLE_TIME);
    return rn_timestamp_read(time, stamp) ||
           read_with_date(fields_get(found, ROLE_DATE), time, stamp) || read_respelt(time, stamp);
}
