/* The steps by which the many spellings of a value become one. Each replaces the value's `text`,
 * and may overwrite what that was two steps before. */
#ifndef RATION_POLICY_SPELLING_H
#define RATION_POLICY_SPELLING_H

#include "policy/value.h"

/* Where the next step writes. */
char *rn_spelling_room(rn_value *value, size_t size);

/* The value's readings, emptied. */
struct rn_readings *rn_spelling_readings(rn_value *value);

void rn_spelling_ignore_case(rn_value *value);

/* Also normalises to NFKC, and trims. */
void rn_spelling_fold(rn_value *value);

/* "Bearer key-1" for a bare token too. Nothing for a scheme without one. */
void rn_spelling_credentials(rn_value *value);

/* These two take a folded text. */
void rn_spelling_email(rn_value *value);
void rn_spelling_phone(rn_value *value);

#endif
