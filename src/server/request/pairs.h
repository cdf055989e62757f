/* An end user's query parameters and cookies, read in the same way by proxy auth and by a replay.
 * What is returned lasts until `scratch` is next used, and has NULL data if there is none. */
#ifndef RATION_SERVER_REQUEST_PAIRS_H
#define RATION_SERVER_REQUEST_PAIRS_H

#include "util/text/append.h"

ration_text pairs_find_parameter(ration_text query, const char *name, GString *scratch);

/* Whether the parameter is repeated with another value. */
bool pairs_differ(ration_text query, const char *name, GString *scratch);

/* In the value of one Cookie header. */
ration_text pairs_find_cookie(ration_text list, const char *name, GString *scratch);

/* Decode a value that has been found already. */
ration_text pairs_parameter_value(ration_text written, GString *scratch);
ration_text pairs_cookie_value(ration_text written, GString *scratch);

#endif
