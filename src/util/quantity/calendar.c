#include "util/quantity/calendar.h"

#include "util/quantity/quantity.h"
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

/* The first instant at which the zone's clocks show this date or a later one. */
static int64_t start_of(GTimeZone *zone, const GDate *date)
{
    int64_t midnight = ((int64_t)g_date_get_julian(date) - EPOCH_JULIAN_DAY) * DAY_S;
    int64_t by_old_clock = midnight - offset_at(zone, midnight - WIDEST_OFFSET_S);
    if (by_old_clock + offset_at(zone, by_old_clock) == midnight)
        return by_old_clock;
    int64_t by_new_clock = midnight - offset_at(zone, midnight + WIDEST_OFFSET_S);
    if (by_new_clock + offset_at(zone, by_new_clock) == midnight)
        return by_new_clock;

    /* The clocks jump over midnight somewhere between the two. */
    int64_t before = by_new_clock;
    int64_t after = by_old_clock;
    while (after - before > 1) {
        int64_t middle = before + (after - before) / 2;
        if (middle + offset_at(zone, middle) >= midnight)
            after = middle;
        else
            before = middle;
    }
    return after;
}

static GDate first_date_of_window(const rn_calendar *calendar, int64_t now_s)
{
    int64_t day = divide_down(now_s + offset_at(calendar->zone, now_s), DAY_S);
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_julian(&date, (guint32)(day + EPOCH_JULIAN_DAY));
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

static bool window_holds(int64_t window, int64_t now_s)
{
    int64_t left_s = (window >> LENGTH_BITS) - now_s;
    return left_s > 0 && left_s <= (window & ((INT64_C(1) << LENGTH_BITS) - 1));
}

int64_t rn_calendar_window_end(void *calendar, int64_t now_us)
{
    _Atomic int64_t *last_window = &((rn_calendar *)calendar)->last_window;
    int64_t now_s = divide_down(now_us, RN_SECOND_US);
    int64_t window = atomic_load_explicit(last_window, memory_order_relaxed);
    if (!window_holds(window, now_s)) {
        window = find_window(calendar, CLAMP(now_s, -FARTHEST_S, FARTHEST_S));
        atomic_store_explicit(last_window, window, memory_order_relaxed);
    }
    return (window >> LENGTH_BITS) * RN_SECOND_US;
}
