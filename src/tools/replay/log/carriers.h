/* Takes off what carried a line from its server to the file: Kubernetes, Docker, syslog, a hosting
 * platform, a log shipper or grep. It knows nothing of the format inside. */
#ifndef RATION_TOOLS_REPLAY_LOG_CARRIERS_H
#define RATION_TOOLS_REPLAY_LOG_CARRIERS_H

#include "tools/replay/log/fields.h"
#include "util/quantity/timestamp.h"

#define CARRIERS_MOST 6

/* A line with none, one, two and more of its carriers off. What looks like a carrier may be the
 * start of a format, so the caller tries each. */
typedef struct layers {
    ration_text texts[CARRIERS_MOST + 1];
    size_t outermost; /* that is worth trying, as those before it are sure to be carriers */
    size_t innermost;
    bool has_time; /* a carrier's, for a line that has none of its own */
    timestamp time;
    bool is_enveloped; /* it was a JSON object's message */
    bool is_numbered;  /* by grep -n */
    bool is_from_node; /* it has the prefix of a Kubernetes node's files */
    bool is_too_long;  /* its parts together were */
} layers;

typedef struct carriers {
    const vocabulary *words;
    fields envelope;
    GStringChunk *texts;
    struct parts {
        GString *text;
        bool is_too_long;
    } parts[2];            /* of an unfinished line on standard output, and on standard error */
    bool is_numbered;      /* the latest request was, which the caller keeps up */
    bool joins_node_parts; /* the caller sets it; in other logs a client may write such a prefix */
} carriers;

void carriers_init(carriers *state, const vocabulary *words);
void carriers_clear(carriers *state);

/* `line` still has the spaces at its end. False if it is only a part, which is kept until the last
 * one comes. The texts last as long as the line, and until the next call. */
bool carriers_take_off(carriers *state, ration_text line, layers *found);

/* Whether a field of this name may hold a whole line of another log. */
bool carriers_name_message(ration_text name);

#endif
