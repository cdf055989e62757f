/* The children of a list or map, in a few bytes each beside their texts. As nodes, the entries of a
 * lookup, or a rule's tiers, would take many times the size of their file. */
#ifndef RATION_UTIL_YAML_RUN_H
#define RATION_UTIL_YAML_RUN_H

#include "util/yaml/document.h"

struct rn_run {
    GString *bytes;
    size_t count;
    rn_place last;
    bool is_nested;    /* not all are scalars */
    rn_node *nodes;    /* once somebody has asked for them */
    GPtrArray *arrays; /* the children of those, or NULL */
};

rn_run *rn_run_new(const char *file);
void rn_run_free(void *run);

/* Copies a node and all that is in it, but for other runs, which must last as long as this one. */
void rn_run_add(rn_run *run, const rn_node *node);

/* Gives back its spare room, which moves its texts. */
void rn_run_seal(rn_run *run);

/* Of a run that is not nested. */
rn_walk rn_run_walk(const rn_run *run);

#endif
