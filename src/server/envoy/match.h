/* Finds the limit and the key of a request's descriptor. */
#ifndef RATION_SERVER_ENVOY_MATCH_H
#define RATION_SERVER_ENVOY_MATCH_H

#include "server/envoy/config.h"

#include <rls.pb-c.h>

static inline ration_text envoy_text(ProtobufCBinaryData bytes)
{
    return (ration_text){bytes.len ? (const char *)bytes.data : "", bytes.len};
}

/* The limit of the node that the last entry reaches, or NULL. Appends to `key` what tells this
 * descriptor from any other that is counted apart. Texts have at most RATION_MAX_VALUE_SIZE. */
const envoy_limit *envoy_match(const envoy_domain *domain, const Rls__Descriptor *descriptor,
                               GString *key);

/* The same key, for a descriptor that skips the tree. */
void envoy_append_key(const envoy_domain *domain, const Rls__Descriptor *descriptor, GString *key);

/* Takes such a key apart: `domain`, and then the entries. */
ration_key_reader envoy_read_key;

#endif
