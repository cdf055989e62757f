/* The names of the algorithms or operations that have a trait, as a message lists them. */
#ifndef RATION_UTIL_TEXT_NAMES_H
#define RATION_UTIL_TEXT_NAMES_H

#include "core/algorithm/algorithm.h"

/* Returned by value, so that its `text` can be passed straight to a printf. */
typedef struct rn_names {
    char text[256];
} rn_names;

typedef bool (*rn_algorithm_test)(ration_algorithm algorithm);
typedef bool (*rn_operation_test)(ration_op op);

/* "a, b or c", where `last_joint` is " or ". A NULL test passes all. */
rn_names rn_algorithm_names(rn_algorithm_test test, const char *last_joint);
rn_names rn_operation_names(rn_operation_test test, const char *last_joint);

#endif
