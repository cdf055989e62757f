/* From the `descriptors` of a file to a domain's tree and limits. */
#ifndef RATION_SERVER_ENVOY_READ_DESCRIPTOR_H
#define RATION_SERVER_ENVOY_READ_DESCRIPTOR_H

#include "server/envoy/config.h"
#include "util/yaml/document.h"

void envoy_read_descriptors(envoy_domain *domain, const rn_node *list, rn_mistakes *mistakes);

/* The value of a field, or NULL if it is absent or null, which the format takes alike. */
const rn_node *envoy_given(const rn_pair *field);

/* `text` for a header, with `_` for each character that is not plain. g_free it. */
char *envoy_label(const char *text);

void envoy_limit_free(void *limit);

#endif
