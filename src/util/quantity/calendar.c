#include "util/quantity/calendar.h"

#include "util/quantity/quantity.h"
#include "util/quantity/timestamp.h"
#include "util/quantity/zone.h"

#include <stdatomic.h>

#define DAY_S 86400
#define WIDEST_OFFSET_S (16 * 3600)
#define EPOCH_JULIAN_DAY 719163

/* A window fits one word: its end in Unix seconds, above its length in seconds. */
#define LENGTH_BITS 25

/* The years 1677 to 2262 of a nanosecond clock lie well within this, and so do GDate and a word. */
#define FARTHEST_S (INT64_C(1) << 35)

struct ration_calendar {
    GTimeZone *zone;
    rn_calendar_unit unit;
    _Atomic int64_t last_window;
};

rn_calendar *rn_calendar_new(const char *zone, rn_calendar_unit unit)
{
    GTimeZone *found = rn_zone_find(zone);
    if (!found)
        return NULL;
    rn_calendar *calendar = g_new0(rn_calendar, 1);
    calendar->zone = found;
    calendar->unit = unit;
    return calendar;
}

rn_calendar_unit rn_calendar_unit_of(const rn_calendar *calendar)
{
    return calendar ? calendar->unit : RN_CALENDAR_NONE;
}

void rn_calendar_free(void *calendar)
{
    g_time_zone_unref(((rn_calendar *)calendar)->zone);
    g_free(calendar);
}

static int64_t divide_down(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

static int64_t offset_at(GTimeZone *zone, int64_t time_s)
{
    return g_time_zone_get_offset(zone,
                                  g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, time_s));
}

/* The first instant at which the zone's clocks show this time or a later one. */
static int64_t instant_of(GTimeZone *zone, int64_t shown_s)
{
    int64_t by_old_clock = shown_s - offset_at(zone, shown_s - WIDEST_OFFSET_S);
    if (by_old_clock + offset_at(zone, by_old_clock) == shown_s)
        return by_old_clock;
    int64_t by_new_clock = shown_s - offset_at(zone, shown_s + WIDEST_OFFSET_S);
    if (by_new_clock + offset_at(zone, by_new_clock) == shown_s)
        return by_new_clock;

    /* The clocks jump over it somewhere between the two. */
    int64_t before = by_new_clock;
    int64_t after = by_old_clock;
    while (after - before > 1) {
        int64_t middle = before + (after - before) / 2;
        if (middle + offset_at(zone, middle) >= shown_s)
            after = middle;
        else
            before = middle;
    }
    return after;
}

static int64_t midnight_of(const GDate *date)
{
    return ((int64_t)g_date_get_julian(date) - EPOCH_JULIAN_DAY) * DAY_S;
}

static int64_t start_of(GTimeZone *zone, const GDate *date)
{
    return instant_of(zone, midnight_of(date));
}

static GDate date_of(int64_t shown_s)
{
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_julian(&date, (guint32)(divide_down(shown_s, DAY_S) + EPOCH_JULIAN_DAY));
    return date;
}

static GDate first_date_of_window(const rn_calendar *calendar, int64_t now_s)
{
    GDate date = date_of(now_s + offset_at(calendar->zone, now_s));
    if (calendar->unit == RN_CALENDAR_WEEK)
        g_date_subtract_days(&date, g_date_get_weekday(&date) - G_DATE_MONDAY);
    else if (calendar->unit == RN_CALENDAR_MONTH)
        g_date_set_day(&date, 1);
    else if (calendar->unit == RN_CALENDAR_YEAR)
        g_date_set_dmy(&date, 1, G_DATE_JANUARY, g_date_get_year(&date));
    return date;
}

static int64_t find_window(const rn_calendar *calendar, int64_t now_s)
{
    GDate date = first_date_of_window(calendar, now_s);
    int64_t start_s;
    int64_t end_s = start_of(calendar->zone, &date);
    /* Clocks that go back over midnight show the old date again, in the new window. */
    do {
        if (rn_varies_in_length(calendar->unit))
            g_date_add_months(&date, calendar->unit == RN_CALENDAR_YEAR ? 12 : 1);
        else
            g_date_add_days(&date, calendar->unit == RN_CALENDAR_WEEK ? 7 : 1);
        start_s = end_s;
        end_s = start_of(calendar->zone, &date);
    } while (end_s <= now_s);
    return end_s * (INT64_C(1) << LENGTH_BITS) + (end_s - start_s);
}

static int64_t seconds_in(int64_t window)
{
    return window & ((INT64_C(1) << LENGTH_BITS) - 1);
}

static bool window_holds(int64_t window, int64_t now_s)
{
    int64_t left_s = (window >> LENGTH_BITS) - now_s;
    return left_s > 0 && left_s <= seconds_in(window);
}

static int64_t months_of(const GDate *date)
{
    return g_date_get_year(date) * 12 + g_date_get_month(date) - G_DATE_JANUARY;
}

/* In days, or else in months. */
static int64_t length_of(rn_calendar_unit unit)
{
    return unit == RN_CALENDAR_YEAR ? 12 : unit == RN_CALENDAR_WEEK ? 7 : 1;
}

/* An anchor as the zone's clocks show it. */
typedef struct anchoring {
    const rn_calendar *calendar;
    int64_t time_s, shown_s;
    GDate date;
} anchoring;

static int64_t start_after(const anchoring *anchor, int64_t count)
{
    if (count == 0) /* which tells apart the two times that clocks may show alike */
        return anchor->time_s;
    int64_t length = count * length_of(anchor->calendar->unit);
    int64_t shown_s = anchor->shown_s + length * DAY_S;
    if (rn_varies_in_length(anchor->calendar->unit)) {
        int64_t months = months_of(&anchor->date) + length;
        GDateMonth month = (GDateMonth)(months % 12 + G_DATE_JANUARY);
        GDateYear year = (GDateYear)(months / 12);
        GDate date;
        g_date_clear(&date, 1);
        g_date_set_dmy(&date,
                       MIN(g_date_get_day(&anchor->date), g_date_get_days_in_month(month, year)),
                       month, year);
        shown_s = midnight_of(&date) + anchor->shown_s - midnight_of(&anchor->date);
    }
    return instant_of(anchor->calendar->zone, shown_s);
}

static rn_window find_anchored_window(const rn_calendar *calendar, int64_t anchor_s, int64_t now_s)
{
    int64_t shown_s = anchor_s + offset_at(calendar->zone, anchor_s);
    anchoring anchor = {calendar, anchor_s, shown_s, date_of(shown_s)};
    int64_t distance = divide_down(now_s - anchor_s, DAY_S);
    if (rn_varies_in_length(calendar->unit)) {
        GDate today = date_of(now_s);
        distance = months_of(&today) - months_of(&anchor.date);
    }
    int64_t count = divide_down(distance, length_of(calendar->unit));
    int64_t start_s = start_after(&anchor, count);
    int64_t end_s = start_s;
    while (start_s > now_s) {
        end_s = start_s;
        start_s = start_after(&anchor, --count);
    }
    while (end_s <= now_s) {
        start_s = end_s;
        end_s = start_after(&anchor, ++count);
    }
    return (rn_window){start_s * RN_SECOND_US, end_s * RN_SECOND_US};
}

rn_window rn_calendar_window(const rn_limit *limit, int64_t now_us)
{
    rn_calendar *calendar = limit->calendar;
    int64_t now_s = CLAMP(divide_down(now_us, RN_SECOND_US), -FARTHEST_S, FARTHEST_S);
    if (limit->has_anchor)
        return find_anchored_window(calendar, limit->anchor / RN_SECOND_US, now_s);
    int64_t window = atomic_load_explicit(&calendar->last_window, memory_order_relaxed);
    if (!window_holds(window, now_s)) {
        window = find_window(calendar, now_s);
        atomic_store_explicit(&calendar->last_window, window, memory_order_relaxed);
    }
    int64_t end_s = window >> LENGTH_BITS;
    return (rn_window){(end_s - seconds_in(window)) * RN_SECOND_US, end_s * RN_SECOND_US};
}

bool rn_calendar_read_time(const rn_calendar *calendar, ration_text text, int64_t *time_us)
{
    char midnight[] = "2027-03-01T00:00:00";
    text = rn_text_trim(text);
    bool is_date = text.size == strlen("2027-03-01") && text.data[4] == '-';
    if (is_date)
        text = ration_text_of(memcpy(midnight, text.data, text.size));
    /* Few digits are more likely a day of the month, or a date without its dashes, than 1970. */
    timestamp stamp;
    if ((text.size < strlen("100000000") && !rn_text_is(text, "0")) ||
        !rn_timestamp_read(text, &stamp))
        return false;
    int64_t time_s = stamp.time_us / RN_SECOND_US;
    *time_us = (is_date && calendar ? instant_of(calendar->zone, time_s) : time_s) * RN_SECOND_US;
    return true;
}
