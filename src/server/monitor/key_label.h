/* The key of a rule or of a direct limit, for people. */
#ifndef RATION_SERVER_MONITOR_KEY_LABEL_H
#define RATION_SERVER_MONITOR_KEY_LABEL_H

#include "engine/decision.h"

/* Appends NAME=VALUE pairs as key_text.h does. A direct limit's values are secret if the policy has
 * a secret attribute of that name; the Redis protocol's go by the name `key`. */
void key_label_append(GString *out, const ration_policy *policy, const rn_part *part);

/* Differs between policies that keep different attributes secret. */
uint64_t key_label_secrecy(const ration_policy *policy);

#endif
