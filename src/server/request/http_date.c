#include "server/request/http_date.h"

#include "util/quantity/quantity.h"

#include <time.h>

/* The program never sets a locale, so the names of days and months are English. */
static const char *const forms[] = {
    "%a, %d %b %Y %H:%M:%S GMT", /* Sun, 06 Nov 1994 08:49:37 GMT */
    "%A, %d-%b-%y %H:%M:%S GMT", /* Sunday, 06-Nov-94 08:49:37 GMT */
    "%a %b %d %H:%M:%S %Y",      /* Sun Nov  6 08:49:37 1994 */
};

/* strptime takes 31 February, and reads a year that was cut short as one long past. */
static bool convert(const struct tm *parts, int64_t *time_us)
{
    g_autoptr(GDateTime) minute = g_date_time_new_utc(
        parts->tm_year + 1900, parts->tm_mon + 1, parts->tm_mday, parts->tm_hour, parts->tm_min, 0);
    if (!minute || parts->tm_year < 0)
        return false;
    *time_us = (g_date_time_to_unix(minute) + parts->tm_sec) * RN_SECOND_US;
    return true;
}

bool http_date_read(ration_text text, int64_t *time_us)
{
    char terminated[64] = "";
    if (text.size >= sizeof terminated)
        return false;
    memcpy(terminated, text.data, text.size);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        struct tm parts = {0};
        if (strptime(terminated, forms[i], &parts) == terminated + text.size)
            return convert(&parts, time_us);
    }
    return false;
}
