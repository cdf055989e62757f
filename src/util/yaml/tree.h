/* Builds a document's tree from libyaml's events. Only syntax.c and document.c use it. */
#ifndef RATION_UTIL_YAML_TREE_H
#define RATION_UTIL_YAML_TREE_H

#include "util/yaml/document.h"

#include <yaml.h>

struct rn_document {
    const char *path;
    bool is_lookup;
    bool has_root;
    rn_node root;
    GStringChunk *texts;
    GPtrArray *arrays; /* the items and pairs of all nodes */
    GPtrArray *runs;
};

typedef struct rn_tree rn_tree;

rn_tree *rn_tree_new(rn_document *document, rn_mistakes *mistakes);
void rn_tree_free(rn_tree *tree);

/* False after a mistake that leaves no sense in reading on. */
bool rn_tree_add(rn_tree *tree, const yaml_event_t *event);

/* Records that mistake and gives false. */
bool rn_refuse_tag_directives(rn_mistakes *mistakes, rn_place place);

static inline rn_place rn_document_place(const rn_document *document, yaml_mark_t mark)
{
    return (rn_place){document->path, (uint32_t)mark.line + 1, (uint32_t)mark.column + 1};
}

#endif
