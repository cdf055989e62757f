/* The end user's request, as a proxy describes it in the headers of its own. */
#ifndef RATION_SERVER_HTTP_FORWARDED_H
#define RATION_SERVER_HTTP_FORWARDED_H

#include "policy/policy.h"
#include "server/http/route.h"

/* Adds its check to the exchange's requests. False, with the message's problem set, if the caller
 * is no trusted proxy, or a header or parameter that the policy reads has two values. */
bool forwarded_read(http_exchange *exchange, const ration_policy *policy);

#endif
