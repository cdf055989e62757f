/* JSON from a client, within the limits on input. A failure sets the problem. */
#ifndef RATION_SERVER_REQUEST_JSON_INPUT_H
#define RATION_SERVER_REQUEST_JSON_INPUT_H

#include "server/request/problem.h"
#include "util/json/reader.h"

#include <jansson.h>

#define MAX_BATCH_ITEMS 1000

/* Call it before jansson, which builds a whole tree first and has a far deeper limit of its own. */
bool request_check_json_extent(ration_text json, request_problem *problem);

/* Any JSON value that passes that check, or NULL. */
json_t *request_load_json(ration_text json, request_problem *problem);

/* The same without allocating. Call request_end_json when done with the value, or with NULL, and
 * before this thread begins another. */
const rn_json *request_begin_json(ration_text json, request_problem *problem);
void request_end_json(void);

#endif
