/* A decision as JSON, the same in HTTP replies and on the command line. */
#ifndef RATION_SERVER_REQUEST_ANSWER_JSON_H
#define RATION_SERVER_REQUEST_ANSWER_JSON_H

#include <glib.h>
#include <ration/engine.h>

/* Appends one object, with no line break, for a decision whose status is RATION_OK. Times are
 * exact decimal seconds. `reason` and `message` appear if it is not allowed, and `ticket` if there
 * is one.
 */
void answer_json_append(GString *out, ration_decision *decision);

#endif
