/* Path patterns as web frameworks write them: /users/{id}, /users/:id or /users/<id>. */
#ifndef RATION_POLICY_ROUTE_H
#define RATION_POLICY_ROUTE_H

#include "util/text/text.h"

/* Stands for one or more bytes of one segment. It does not occur in UTF-8. */
#define RN_PLACEHOLDER '\xfe'

/* Appends the pattern with that byte for each placeholder, and * for one that takes the rest of the
 * path. Returns NULL, or what is wrong with the pattern, to follow its quotation. */
const char *rn_route_compile(ration_text pattern, GString *out);

/* Takes at most as many steps as the product of their sizes. */
bool rn_route_fits(ration_text route, ration_text path);

#endif
