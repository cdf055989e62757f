#include "util/quantity/timestamp.h"

#include "util/quantity/quantity.h"

#define END_S INT64_C(7258118400) /* of 2199; the engine's nanoseconds last a little longer */

typedef struct cursor {
    const char *at;
    const char *end;
    bool failed;
} cursor;

static inline bool has_digit(const cursor *in)
{
    return in->at < in->end && (unsigned)(*in->at - '0') < 10;
}

static inline bool skip(cursor *in, char byte)
{
    bool found = in->at < in->end && *in->at == byte;
    in->at += found;
    return found;
}

static inline int digits(cursor *in, int count, int most)
{
    int value = 0;
    for (; count && has_digit(in); count--)
        value = value * 10 + *in->at++ - '0';
    in->failed |= count || value > most;
    return value;
}

static inline int digits_before(cursor *in, int count, int most, char separator)
{
    int value = digits(in, count, most);
    in->failed |= !skip(in, separator);
    return value;
}

/* GDateTime would allocate for each line. Years start in March here, so a leap day comes last. */
static int64_t days_since_epoch(cursor *in, int year, int month, int day)
{
    in->failed |= day == 0 || month == 0 || year == 0 ||
                  (day > 28 && !g_date_valid_dmy((GDateDay)day, month, (GDateYear)year));
    year -= month < 3;
    int day_of_year = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    return year * 365 + year / 4 - year / 100 + year / 400 + day_of_year - 719468;
}

static int month_name(cursor *in)
{
    static const char names[] = "janfebmaraprmayjunjulaugsepoctnovdec";
    const char lower[] = {(char)(in->at[0] | ' '), (char)(in->at[1] | ' '),
                          (char)(in->at[2] | ' ')};
    in->at += sizeof lower;
    in->failed |= !skip(in, '/');
    for (size_t month = 0; month < 12; month++) {
        if (memcmp(names + sizeof lower * month, lower, sizeof lower) == 0)
            return (int)month + 1;
    }
    return 0;
}

static int64_t common_date(cursor *in)
{
    int day = digits_before(in, 2, 31, '/');
    int month = month_name(in);
    return days_since_epoch(in, digits_before(in, 4, 9999, ':'), month, day);
}

static int64_t iso_date(cursor *in)
{
    int year = digits_before(in, 4, 9999, '-');
    int month = digits_before(in, 2, 12, '-');
    int day = digits(in, 2, 31);
    in->failed |= !skip(in, 'T') && !skip(in, ' ') && !skip(in, 't');
    return days_since_epoch(in, year, month, day);
}

static void add_fraction(cursor *in, timestamp *stamp)
{
    if (!skip(in, '.') && !skip(in, ','))
        return;
    in->failed |= !has_digit(in);
    for (; has_digit(in); in->at++) {
        if (stamp->resolution_us > 1) {
            stamp->resolution_us /= 10;
            stamp->time_us += (*in->at - '0') * stamp->resolution_us;
        }
    }
}

static int64_t zone_offset_s(cursor *in)
{
    skip(in, ' ');
    int sign = skip(in, '+') ? 1 : -skip(in, '-');
    if (!sign) {
        if (!skip(in, 'Z'))
            skip(in, 'z');
        return 0;
    }
    int64_t minutes = digits(in, 2, 23) * 60;
    if (skip(in, ':') || has_digit(in))
        minutes += digits(in, 2, 59);
    return sign * minutes * 60;
}

static void read_clock(cursor *in, int64_t days, timestamp *stamp)
{
    int64_t seconds = days * 86400 + digits_before(in, 2, 23, ':') * 3600;
    seconds += digits_before(in, 2, 59, ':') * 60;
    seconds += digits(in, 2, 60);
    *stamp = (timestamp){seconds * RN_SECOND_US, RN_SECOND_US};
    add_fraction(in, stamp);
    stamp->time_us -= zone_offset_s(in) * RN_SECOND_US;
}

/* The unit is the largest that puts the time before the end of the range. */
static void read_unix(cursor *in, timestamp *stamp)
{
    enum {
        MOST_DIGITS = 19
    };
    uint64_t count = 0;
    in->failed |= !has_digit(in);
    for (int i = 0; i < MOST_DIGITS && has_digit(in); i++)
        count = count * 10 + (uint64_t)(*in->at++ - '0');
    int64_t unit_us = RN_SECOND_US;
    while (unit_us && count >= (uint64_t)(END_S * RN_SECOND_US / unit_us))
        unit_us /= 1000;
    *stamp = unit_us ? (timestamp){(int64_t)count * unit_us, unit_us}
                     : (timestamp){(int64_t)(count / 1000), 1};
    add_fraction(in, stamp);
}

bool rn_timestamp_read(ration_text text, timestamp *stamp)
{
    if (text.size == 0)
        return false;
    cursor in = {text.data, text.data + text.size, false};
    bool is_long = text.size >= strlen("2027-03-01T10:00:00");
    if (is_long && text.data[2] == '/')
        read_clock(&in, common_date(&in), stamp);
    else if (is_long && text.data[4] == '-')
        read_clock(&in, iso_date(&in), stamp);
    else
        read_unix(&in, stamp);
    return !in.failed && in.at == in.end && stamp->time_us >= 0 &&
           stamp->time_us < END_S * RN_SECOND_US;
}

char *rn_timestamp_text(int64_t time_us)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(time_us / RN_SECOND_US);
    return g_date_time_format_iso8601(time);
}
