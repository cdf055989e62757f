/* The children of a long list or map that are all scalars, in a few bytes each beside their texts.
 * As nodes, the entries of a lookup would take many times the size of their file. */
#ifndef RATION_UTIL_YAML_RUN_H
#define RATION_UTIL_YAML_RUN_H

#include "util/yaml/document.h"

struct rn_run {
    GString *bytes;
    size_t count;
    rn_place last;
    rn_node *nodes; /* once somebody has asked for them */
};

rn_run *rn_run_new(const char *file);
void rn_run_free(void *run);

/* Copies a scalar, which comes no earlier in the file than the last. */
void rn_run_add(rn_run *run, const rn_node *scalar);

rn_walk rn_run_walk(const rn_run *run);

#endif
