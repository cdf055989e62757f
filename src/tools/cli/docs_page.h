/* A policy's limits as a section of an API's public documentation. */
#ifndef RATION_TOOLS_CLI_DOCS_PAGE_H
#define RATION_TOOLS_CLI_DOCS_PAGE_H

#include "policy/policy.h"

/* Whether the rule can ever limit a client. Only such rules are published. */
bool docs_page_lists(const rn_rule *rule);

/* Appends Markdown. */
void docs_page_append(GString *out, const ration_policy *policy);

#endif
