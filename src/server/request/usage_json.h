/* What the usage API, exports and events say of a key and its periods. */
#ifndef RATION_SERVER_REQUEST_USAGE_JSON_H
#define RATION_SERVER_REQUEST_USAGE_JSON_H

#include <jansson.h>
#include <ration/usage.h>

/* An object, for texts that are terminated UTF-8. */
json_t *attributes_json(const ration_attribute *attributes, size_t count);

/* `attributes`, `start`, `end`, `used` and `limit`. */
json_t *usage_json(const ration_attribute *attributes, size_t count, const ration_period *period);

#endif
