/* What the text and the page say of the results in words. */
#ifndef RATION_TOOLS_REPLAY_PHRASES_H
#define RATION_TOOLS_REPLAY_PHRASES_H

#include "tools/replay/view.h"

/* These return text to g_free. */
char *phrase_terms(const json_t *rule);       /* "30/min, burst 30, token_bucket, by ip" */
char *phrase_sources(const json_t *results);  /* "access.log (combined)" */
char *phrase_span(const json_t *results);     /* "2027-03-01 10:00:00 to 10:05:00 UTC (5 min)" */
char *phrase_headline(const json_t *results); /* "This policy would have denied 5 of 9 requests" */

/* What else counts as allowed in the results or a rule: "including the delayed". NULL if nothing.
 */
char *phrase_allowed(const json_t *part);

/* "Leaves 99% of clients untouched: denies 11 of 1,202", and a line more for each caveat. */
char *phrase_promise(const json_t *rule, const json_t *suggestion);

/* Why a rule has none of the suggestions that were asked for, or NULL. */
const char *phrase_no_suggestion(const json_t *rule);

#endif
