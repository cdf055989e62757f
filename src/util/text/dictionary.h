/* Texts by texts, for millions of them: an entry takes 17 bytes besides its own. */
#ifndef RATION_UTIL_TEXT_DICTIONARY_H
#define RATION_UTIL_TEXT_DICTIONARY_H

#include "util/text/text.h"

typedef struct rn_dictionary rn_dictionary;

/* The value is terminated. It lasts until the next entry is added. */
typedef struct rn_definition {
    ration_text value;
    uint32_t line; /* where it was written */
} rn_definition;

/* For up to `count` entries, of less than 4 GiB in all. */
rn_dictionary *rn_dictionary_new(size_t count);
void rn_dictionary_free(void *dictionary);

bool rn_dictionary_find(const rn_dictionary *self, ration_text key, rn_definition *found);

/* Copies the texts; a value has less than 64 KiB. False, with `earlier` set, if the key is there.
 */
bool rn_dictionary_add(rn_dictionary *self, ration_text key, rn_definition added,
                       rn_definition *earlier);

#endif
