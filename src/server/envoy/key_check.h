/* Whether named values, in any order, are those of a key that the config counts. */
#ifndef RATION_SERVER_ENVOY_KEY_CHECK_H
#define RATION_SERVER_ENVOY_KEY_CHECK_H

#include "server/envoy/config.h"

/* As a ration_key_checker. */
char *envoy_check_key(const envoy_config *config, const char *name, const ration_attribute *parts,
                      size_t count, int64_t *period_us);

#endif
