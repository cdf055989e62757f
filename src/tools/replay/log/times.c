#include "tools/replay/log/times.h"

#include "util/quantity/quantity.h"

#include <stdlib.h>

#define LONGEST 64
#define RANK_SET_ASIDE (FIELD_MISSING - 1)
#define YEAR "(?<year>\\d{4})"
#define MONTH "(?<month>\\d\\d?)"
#define MONTH_NAME "(?<month>[a-z]{3})[a-z]*"
#define DAY "(?<day>\\d\\d?)"

static const char spellings[] =
    "^(?:[a-z]{3},? )?"
    "(?:" YEAR "[-/.]" MONTH "[-/.]" DAY "|" DAY "\\." MONTH "\\." YEAR "|" DAY "[-/ ]" MONTH_NAME
    "[-/ ]" YEAR "|" MONTH_NAME " " DAY ",? " YEAR "|" YEAR "(?<month>\\d\\d)(?<day>\\d\\d))"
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

/* 20270301100000, perhaps with milliseconds or a T, and a zone. */
static bool read_compact(ration_text text, timestamp *stamp)
{
    const char *date = text.data;
    if (text.size < strlen("20270301100000") || text.size > LONGEST || memcmp(date, "20", 2) != 0)
        return false;
    size_t start = strlen("20270301") + (date[8] == 'T' || date[8] == ' ');
    if (text.size < start + strlen("100000"))
        return false;
    const char *clock = date + start;
    ration_text rest = rn_text_after(text, start + strlen("100000"));
    bool has_milliseconds = rest.size == 3 && g_ascii_isdigit(*rest.data);
    g_autofree char *iso = g_strdup_printf("%.4s-%.2s-%.2sT%.2s:%.2s:%.2s%s%.*s", date, date + 4,
                                           date + 6, clock, clock + 2, clock + 4,
                                           has_milliseconds ? "." : "", (int)rest.size, rest.data);
    return rn_timestamp_read(ration_text_of(iso), stamp);
}

bool times_read(ration_text text, timestamp *stamp)
{
    timestamp plain;
    bool is_plain = rn_timestamp_read(text, &plain);
    if ((!is_plain || plain.time_us < TIMES_PLAUSIBLE_US) && read_compact(text, stamp))
        return true;
    if (is_plain)
        *stamp = plain;
    return is_plain || read_respelt(text, stamp);
}

static bool is_small_number(ration_text text)
{
    timestamp stamp;
    return !memchr(text.data, ':', text.size) && rn_timestamp_read(text, &stamp) &&
           stamp.time_us < TIMES_PLAUSIBLE_US && !read_compact(text, &stamp);
}

bool times_set_aside(fields *found, const field_use *use, ration_text value)
{
    if (use->role != ROLE_TIME || use->origin == NAMED_BY_FLAG || !is_small_number(value))
        return false;
    /* Among themselves, small numbers keep the order of their names. */
    if (found->ranks[ROLE_TIME] == FIELD_MISSING ||
        (found->ranks[ROLE_TIME] == RANK_SET_ASIDE && use->rank < found->small_time_rank)) {
        found->ranks[ROLE_TIME] = RANK_SET_ASIDE;
        found->values[ROLE_TIME] = value;
        found->small_time_rank = use->rank;
    }
    return true;
}

static bool read_with_date(ration_text date, ration_text time, timestamp *stamp)
{
    char both[LONGEST];
    int size = g_snprintf(both, sizeof both, "%.*s %.*s", (int)date.size, date.data, (int)time.size,
                          time.data);
    return date.size && (size_t)size < sizeof both &&
           times_read(rn_text_trim(ration_text_of(both)), stamp);
}

/* Such a time needs no other field. */
static bool read_plain(ration_text time, timestamp *stamp)
{
    return rn_timestamp_read(time, stamp) && stamp->time_us >= TIMES_PLAUSIBLE_US;
}

bool times_of_next_line(const fields *found, latest_time *latest, timestamp *stamp)
{
    ration_text time = fields_get(found, ROLE_TIME);
    if (time.size && rn_text_equal(time, (ration_text){latest->text, latest->size})) {
        *stamp = latest->stamp;
        return true;
    }
    if (time.size > sizeof latest->text || !read_plain(time, stamp))
        return times_of_line(found, stamp);
    memcpy(latest->text, time.data, time.size);
    latest->size = time.size;
    latest->stamp = *stamp;
    return true;
}

bool times_of_line(const fields *found, timestamp *stamp)
{
    ration_text time = fields_get(found, ROLE_TIME);
    if (read_plain(time, stamp))
        return true;
    ration_text date = fields_get(found, ROLE_DATE);
    if (found->ranks[ROLE_TIME] == RANK_SET_ASIDE && !is_small_number(date) &&
        times_read(date, stamp))
        return true;
    return read_with_date(date, time, stamp) || times_read(time, stamp);
}

static ration_text time_or_date(const fields *found)
{
    return fields_get(found, found->ranks[ROLE_TIME] == FIELD_MISSING ? ROLE_DATE : ROLE_TIME);
}

bool times_is_small(const fields *found, const timestamp *stamp)
{
    return stamp->time_us < TIMES_PLAUSIBLE_US && is_small_number(time_or_date(found));
}

bool times_is_last_resort(const fields *found, const timestamp *stamp)
{
    return found->ranks[ROLE_TIME] >= RANK_SET_ASIDE && times_is_small(found, stamp);
}

bool times_read_days(const fields *found, timestamp *stamp)
{
    enum {
        DAY_OF_1970 = 25569,
        DAY_OF_2000 = 36526,
        DAY_OF_2100 = 73051,
        DAY_S = 86400
    };
    ration_text text = time_or_date(found);
    g_autofree char *copy = g_strndup(text.data, text.size);
    double days = g_ascii_strtod(g_strdelimit(copy, ",", '.'), NULL);
    if (days < DAY_OF_2000 || days >= DAY_OF_2100)
        return false;
    int64_t time_ms = (int64_t)((days - DAY_OF_1970) * DAY_S * 1000 + 0.5);
    *stamp = (timestamp){time_ms * 1000, MAX(stamp->resolution_us * DAY_S, RN_SECOND_US)};
    return true;
}
