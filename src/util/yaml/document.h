/* The one reader of YAML: a file or some bytes become a tree whose nodes know their place.
 *
 * Aliases and `<<` merges are already resolved in the tree, and a map's keys are distinct scalars.
 * Scalars are text as typed; what they mean is up to the caller. */
#ifndef RATION_UTIL_YAML_DOCUMENT_H
#define RATION_UTIL_YAML_DOCUMENT_H

#include "util/text/names.h"
#include "util/yaml/mistakes.h"

#define RN_MAX_DOCUMENT_SIZE ((size_t)64 << 20)
#define RN_MAX_NESTING 32

typedef enum rn_node_kind {
    RN_NODE_SCALAR,
    RN_NODE_LIST,
    RN_NODE_MAP
} rn_node_kind;

typedef struct rn_node rn_node;
typedef struct rn_pair rn_pair;
typedef struct rn_run rn_run;

struct rn_node {
    rn_place place;
    rn_node_kind kind;
    bool plain; /* a scalar written without quotes */
    bool is_run;
    bool hides_keys; /* a map that a lookup's entry could be in, by right or by its indentation */
    union {
        ration_text text; /* a scalar: valid UTF-8, terminated, though it may hold a NUL too */
        struct {
            union {
                const rn_node *children; /* both private: see rn_list_items */
                rn_run *run;
            };
            size_t count;
        };
    };
};

struct rn_pair {
    rn_node key;
    rn_node value;
};

/* ---- Documents. A document owns its nodes. ---- */

typedef struct rn_document rn_document;

/* These give NULL if there is no tree to be had. A document can also come with mistakes, such as
 * a repeated key, so that the caller can go on and find the rest. `path` may be a pipe. */
rn_document *rn_document_load(const char *path, rn_mistakes *mistakes);
rn_document *rn_document_parse(ration_text yaml, const char *path, rn_mistakes *mistakes);

/* Loads the lookup file that a scalar names. Mistakes never quote its keys. */
rn_document *rn_document_load_lookup(const rn_node *name, rn_mistakes *mistakes);

/* The bytes of one that is not YAML, or NULL after a mistake. */
GString *rn_read_lookup_file(const rn_node *name, rn_mistakes *mistakes);

const rn_node *rn_document_root(const rn_document *document);
void rn_document_free(rn_document *document);

/* The file that a scalar names, relative to the file that the scalar is in. g_free it. */
char *rn_node_path(const rn_node *name);

/* Records that a rule is one too many, and gives false. Reading stops there by itself if the rules
 * are written out at the top of a document. */
bool rn_refuse_rule_count(rn_mistakes *mistakes, rn_place place);

/* ---- Reading nodes. `what` names the node in a mistake, as in "limit" or "a rule". ---- */

/* The `count` items of a list, or pairs of a map: as written, then those that were merged in. */
const rn_node *rn_list_items(const rn_node *list);

static inline const rn_pair *rn_map_pairs(const rn_node *map)
{
    return (const rn_pair *)rn_list_items(map);
}

/* The same one at a time, which takes no memory however many there are. A map gives keys and values
 * in turn, and a scalar gives itself. */
typedef struct rn_walk {
    size_t left;
    const rn_node *next;
    const char *at;
    rn_place place;
} rn_walk;

rn_walk rn_node_walk(const rn_node *node);
bool rn_walk_next(rn_walk *walk, rn_node *child);

/* Shows `visit` each item of a list. An item lasts only for that call, so that a rule's tiers are
 * never all nodes at once. */
typedef void rn_item_fn(void *context, const rn_node *item, size_t index);
void rn_list_each(const rn_node *list, rn_item_fn *visit, void *context);

/* Nothing, `~` or `null`, without quotes. */
bool rn_node_is_null(const rn_node *node);

/* The value under a key, or NULL, also if the node is no map. Linear time. */
const rn_node *rn_node_get(const rn_node *map, const char *key);

/* Each of these records a mistake and gives false if the node is not as asked. Null is never. */
bool rn_node_expect(const rn_node *node, rn_node_kind kind, const char *what,
                    rn_mistakes *mistakes);
bool rn_node_bool(const rn_node *node, const char *what, bool *value, rn_mistakes *mistakes);

/* Which of the NULL-terminated `words` the node is. */
bool rn_node_choice(const rn_node *node, const char *what, const char *const *words, size_t *index,
                    rn_mistakes *mistakes);

/* A choice among the algorithms that pass the test, or among all if it is NULL. */
bool rn_node_algorithm(const rn_node *node, rn_algorithm_test test, ration_algorithm *algorithm,
                       rn_mistakes *mistakes);

/* The items of a list; any other node is a list of itself alone. */
const rn_node *rn_node_items(const rn_node *node, size_t *count);

typedef struct rn_field {
    const char *name;
    unsigned flags; /* for the owner of the table */
} rn_field;

/* Sets found[i] to the pair named fields[i], or NULL, and records a mistake for any other pair.
 * False if the node is no map. */
bool rn_node_fields(const rn_node *map, const char *what, const rn_field *fields, size_t count,
                    const rn_pair **found, rn_mistakes *mistakes);

#endif
