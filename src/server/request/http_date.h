/* Dates as HTTP writes them, as in a Retry-After. */
#ifndef RATION_SERVER_REQUEST_HTTP_DATE_H
#define RATION_SERVER_REQUEST_HTTP_DATE_H

#include <ration/engine.h>

/* Reads any of the three forms of RFC 9110 as Unix time. False for every other text. */
bool http_date_read(ration_text text, int64_t *time_us);

#endif
