/* What a valid rule cannot have been meant to do. */
#ifndef RATION_TOOLS_CLI_LINT_WARNINGS_H
#define RATION_TOOLS_CLI_LINT_WARNINGS_H

#include "policy/policy.h"

/* A list of sentences in policy order, each on one line and naming its rule. */
GPtrArray *lint_warnings(const ration_policy *policy);

#endif
