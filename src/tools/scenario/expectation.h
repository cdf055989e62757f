/* A step's `expect`: reading it, and holding it against an answer. */
#ifndef RATION_TOOLS_SCENARIO_EXPECTATION_H
#define RATION_TOOLS_SCENARIO_EXPECTATION_H

#include "util/yaml/document.h"

/* One field that must have one value. Values are compared as JSON text. */
typedef struct expectation {
    rn_place place;
    char *name;     /* "allowed", "rules[1].remaining" */
    char *expected; /* JSON */
    const struct answer_field *field;
    size_t rule_index; /* for a field of an item of `rules` */
} expectation;

/* An array of expectation, which owns their texts. */
GArray *expectations_read(const rn_node *map, rn_mistakes *mistakes);

/* Replaces `actual` with the answer's value as JSON, and says whether it is the expected one.
 * `ticket_number` is that of the answer's ticket, if it has one. `events` are those of the whole
 * step, or NULL before its last repeat. */
bool expectation_holds(const expectation *item, ration_decision *decision, size_t ticket_number,
                       const char *events, GString *actual);

#endif
