/* The key of a rule or of a direct limit, for people. */
#ifndef RATION_SERVER_MONITOR_KEY_LABEL_H
#define RATION_SERVER_MONITOR_KEY_LABEL_H

#include "engine/decision.h"

/* Differs between policies that keep different attributes secret. */
uint64_t key_label_secrecy(const ration_policy *policy);

#endif
