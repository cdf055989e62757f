/* The parts of a policy in an end user's words, as Markdown. */
#ifndef RATION_TOOLS_CLI_PHRASES_H
#define RATION_TOOLS_CLI_PHRASES_H

#include "policy/policy.h"

void phrase_amount(GString *out, uint64_t count, const char *noun);       /* 2 requests */
void phrase_duration(GString *out, int64_t duration_us);                  /* 1 hour */
void phrase_period(GString *out, const rn_rule *rule, int64_t period_us); /* hour; 15 minutes */
void phrase_attribute(GString *out, const rn_attribute *attribute);       /* API key */
void phrase_condition(GString *out, const rn_condition *condition);       /* the plan is `pro` */

/* False if the clause's patterns may not be shown, not even their start. */
bool phrase_may_show(const rn_clause *clause);

/* False if some clause has an empty list of patterns. */
bool phrase_can_hold(const rn_condition *condition);

#endif
