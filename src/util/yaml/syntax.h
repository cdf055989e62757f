/* Only document.c uses it. */
#ifndef RATION_UTIL_YAML_SYNTAX_H
#define RATION_UTIL_YAML_SYNTAX_H

#include "util/yaml/tree.h"

/* Fills in an empty document. False after a mistake that leaves it without a tree. */
bool rn_read_yaml(rn_document *document, ration_text yaml, rn_mistakes *mistakes);

#endif
