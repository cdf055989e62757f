/* Reads a path in each of the ways in which a backend might, so that no spelling escapes a rule. */
#ifndef RATION_POLICY_PATH_H
#define RATION_POLICY_PATH_H

#include "policy/value.h"

/* What some backends act on and others take as written, in the order in which it is acted on. */
enum {
    RN_PATH_EARLY_PARAMETERS = 1, /* `;params` that reach up to a plain slash */
    RN_PATH_ENCODED_SLASH = 2,
    RN_PATH_BACKSLASH = 4,
    RN_PATH_PARAMETERS = 8,
    RN_PATH_PARENT = 16
};

/* Those that the text may have. */
unsigned rn_path_oddities(ration_text path);

/* Normalises a text that is not empty. The first reading, which is its key, acts on them all. */
void rn_path_read(rn_value *value);

/* Takes the scheme and the host off a whole URL, and returns the host. Else its `data` is NULL. */
ration_text rn_path_take_host(ration_text *target);

#endif
