/* Who the client is, in a list to which each proxy has added the address that it heard from. */
#ifndef RATION_POLICY_HOPS_H
#define RATION_POLICY_HOPS_H

#include "policy/address.h"

/* `trusted` holds networks, as in address.h, or is NULL. */
bool rn_is_trusted_hop(ration_text hop, const GArray *trusted);

/* The rightmost that is not trusted, or the leftmost if all are. Empty if there is none. The list
 * is as in X-Forwarded-For, or `may_be_forwarded`, as in the header Forwarded of RFC 7239. */
ration_text rn_client_among(ration_text list, const GArray *trusted, bool may_be_forwarded);

/* The same for any value of `ip`, which may be either, or no list. */
ration_text rn_client_of_value(ration_text value, const GArray *trusted);

#endif
