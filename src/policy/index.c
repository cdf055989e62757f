/* A tree, of rules or likewise of tiers. At each node, a rule goes down by the exact values of one
 * of its clauses: the one whose attribute tells the node's rules apart best. A rule with no such
 * clause stays at the node. */
#include "policy/index.h"

#include "policy/patterns.h"

/* So few rules are tested as fast as they are looked up. */
#define FEW_RULES 2
#define DEEPEST 8

/* A rule goes down once for each value in its list. Below the first list, that multiplies. */
#define MOST_COPIES 64

/* A longer list is tested by its own set. A file has room for few, and a node for each value would
 * take many times their text. */
#define MOST_VALUES 65536

typedef const rn_condition *const *conditions;

typedef struct entry {
    uint32_t rule;
    uint32_t copies;
} entry;

/* Where a value leads. Only its hash is kept, and a search follows every edge with that hash. So a
 * collision can only add candidates, each of which is still tested against its `match`. */
typedef struct edge {
    uint32_t hash;
    uint32_t rule_number; /* from 1, for a child that would hold just this rule */
    rn_index *child;
} edge;

typedef struct branch {
    const rn_attribute *attribute;
    GHashTable *children; /* a value to its rn_index, while the tree grows */
    edge *edges;          /* afterwards: open addressing, which costs one cache miss */
    size_t edge_mask;
    bool is_unprompted; /* it can lead somewhere for a request that does not send its attribute */
} branch;

struct rn_index {
    GArray *entries;
    GPtrArray *branches; /* NULL in a leaf; those that need no attribute to be sent come first */
    guint unprompted_count;
    GHashTable *branches_by_name;
};

/* The attributes that led to a node. */
typedef struct trail {
    const rn_attribute *attributes[DEEPEST];
    size_t depth;
} trail;

static rn_index *new_node(void)
{
    rn_index *node = g_new0(rn_index, 1);
    node->entries = g_array_new(FALSE, FALSE, sizeof(entry));
    return node;
}

static void free_branch(void *freed)
{
    const branch *sealed = freed;
    for (size_t i = 0; i <= sealed->edge_mask; i++) {
        if (sealed->edges[i].child)
            rn_index_free(sealed->edges[i].child);
    }
    g_free(sealed->edges);
    g_free(freed);
}

void rn_index_free(void *index)
{
    rn_index *node = index;
    g_array_unref(node->entries);
    g_clear_pointer(&node->branches, g_ptr_array_unref);
    g_clear_pointer(&node->branches_by_name, g_hash_table_unref);
    g_free(node);
}

static bool can_go_down_by(const rn_clause *clause, entry item, const trail *path)
{
    const rn_patterns *patterns = clause->patterns;
    size_t count = rn_exact_count(patterns);
    if (count == 0 || count > MOST_VALUES || patterns->globs || patterns->routes ||
        patterns->networks)
        return false;
    for (size_t i = 0; i < path->depth; i++) {
        if (path->attributes[i] == clause->attribute)
            return false;
    }
    return item.copies == 1 || count == 1 || item.copies * count <= MOST_COPIES;
}

/* For each attribute, the set of values that the node's rules could go down by. */
static GHashTable *gather_values(conditions matches, const GArray *entries, const trail *path)
{
    GHashTable *sets = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    for (guint i = 0; i < entries->len; i++) {
        entry item = g_array_index(entries, entry, i);
        const rn_condition *match = matches[item.rule];
        for (size_t j = 0; match && j < match->clause_count; j++) {
            const rn_clause *clause = &match->clauses[j];
            if (!can_go_down_by(clause, item, path))
                continue;
            GHashTable *set = g_hash_table_lookup(sets, clause->attribute);
            if (!set) {
                set = rn_text_table_new(NULL);
                g_hash_table_insert(sets, (gpointer)clause->attribute, set);
            }
            for (size_t k = 0; k < rn_exact_count(clause->patterns); k++)
                g_hash_table_add(set, (gpointer)rn_exact_text(clause->patterns, k));
        }
    }
    return sets;
}

/* The clause that holds the least share of its attribute's values, then the fewest; or NULL. */
static const rn_clause *best_clause(const rn_condition *match, entry item, const trail *path,
                                    GHashTable *sets)
{
    const rn_clause *best = NULL;
    size_t best_among = 0;
    for (size_t i = 0; match && i < match->clause_count; i++) {
        const rn_clause *clause = &match->clauses[i];
        if (!can_go_down_by(clause, item, path))
            continue;
        size_t among = g_hash_table_size(g_hash_table_lookup(sets, clause->attribute));
        size_t count = rn_exact_count(clause->patterns);
        size_t best_count = best ? rn_exact_count(best->patterns) : 0;
        if (!best || count * best_among < best_count * among ||
            (count * best_among == best_count * among && count < best_count)) {
            best = clause;
            best_among = among;
        }
    }
    return best;
}

static branch *branch_for(rn_index *node, const rn_attribute *attribute)
{
    if (!node->branches) {
        node->branches = g_ptr_array_new_with_free_func(free_branch);
        node->branches_by_name = rn_text_table_new(NULL);
    }
    branch *found = g_hash_table_lookup(node->branches_by_name, &attribute->name);
    if (!found) {
        found = g_new(branch, 1);
        *found = (branch){.attribute = attribute, .children = rn_text_table_new(NULL)};
        g_ptr_array_add(node->branches, found);
        g_hash_table_insert(node->branches_by_name, (gpointer)&attribute->name, found);
    }
    return found;
}

static void send_down(rn_index *node, const rn_clause *clause, entry item)
{
    GHashTable *children = branch_for(node, clause->attribute)->children;
    size_t count = rn_exact_count(clause->patterns);
    item.copies *= (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        const ration_text *value = rn_exact_text(clause->patterns, i);
        rn_index *child = g_hash_table_lookup(children, value);
        if (!child) {
            child = new_node();
            g_hash_table_insert(children, (gpointer)value, child);
        }
        g_array_append_val(child->entries, item);
    }
}

static bool is_unprompted(const branch *candidate)
{
    ration_text missing = ration_text_of("");
    return candidate->attribute->by || candidate->attribute->default_value.size > 0 ||
           g_hash_table_contains(candidate->children, &missing);
}

/* A rule that came by a long list is in as many nodes, and so is worth only a share of a split. */
static bool is_worth_splitting(conditions matches, const rn_index *node, const trail *path)
{
    double movable = 0;
    for (guint i = 0; i < node->entries->len && movable <= FEW_RULES; i++) {
        entry item = g_array_index(node->entries, entry, i);
        const rn_condition *match = matches[item.rule];
        bool can_move = false;
        for (size_t j = 0; match && j < match->clause_count; j++)
            can_move |= can_go_down_by(&match->clauses[j], item, path);
        movable += can_move * MIN(1, (double)MOST_COPIES / item.copies);
    }
    return movable > FEW_RULES;
}

static bool is_taken(const edge *place)
{
    return place->rule_number || place->child;
}

static void add_edge(branch *parent, ration_text value, rn_index *child)
{
    edge added = {.hash = rn_text_hash(value), .child = child};
    if (!child->branches && child->entries->len == 1) {
        added.rule_number = g_array_index(child->entries, entry, 0).rule + 1;
        g_clear_pointer(&added.child, rn_index_free);
    }
    size_t at = added.hash;
    while (is_taken(&parent->edges[at & parent->edge_mask]))
        at++;
    parent->edges[at & parent->edge_mask] = added;
}

static void split(conditions matches, rn_index *node, trail path);

/* NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST calls deep */
static void split_children(conditions matches, branch *parent, trail path)
{
    size_t edge_count = (size_t)2 << g_bit_storage(g_hash_table_size(parent->children));
    parent->edges = g_new0(edge, edge_count);
    parent->edge_mask = edge_count - 1;
    GHashTableIter children;
    gpointer value, child;
    for (g_hash_table_iter_init(&children, parent->children);
         g_hash_table_iter_next(&children, &value, &child);) {
        split(matches, child, path);
        add_edge(parent, *(const ration_text *)value, child);
    }
    g_clear_pointer(&parent->children, g_hash_table_unref);
}

/* NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST calls deep */
static void split(conditions matches, rn_index *node, trail path)
{
    if (path.depth == DEEPEST || !is_worth_splitting(matches, node, &path))
        return;
    GHashTable *sets = gather_values(matches, node->entries, &path);
    guint kept = 0;
    for (guint i = 0; i < node->entries->len; i++) {
        entry item = g_array_index(node->entries, entry, i);
        const rn_clause *clause = best_clause(matches[item.rule], item, &path, sets);
        if (clause)
            send_down(node, clause, item);
        else
            g_array_index(node->entries, entry, kept++) = item;
    }
    g_array_set_size(node->entries, kept);
    g_hash_table_unref(sets);

    path.depth++;
    for (guint i = 0; node->branches && i < node->branches->len; i++) {
        branch *next = node->branches->pdata[i];
        next->is_unprompted = is_unprompted(next);
        if (next->is_unprompted) {
            node->branches->pdata[i] = node->branches->pdata[node->unprompted_count];
            node->branches->pdata[node->unprompted_count++] = next;
        }
        path.attributes[path.depth - 1] = next->attribute;
        split_children(matches, next, path);
    }
}

rn_index *rn_index_new(conditions matches, size_t count)
{
    rn_index *root = new_node();
    for (size_t i = 0; i < count; i++) {
        entry item = {(uint32_t)i, 1};
        g_array_append_val(root->entries, item);
    }
    split(matches, root, (trail){0});
    return root;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST calls deep */
static void follow_text(const branch *next, ration_text text, rn_values *values, rn_rule_set *found)
{
    uint32_t hash = rn_text_hash(text);
    const edge *place;
    for (size_t at = hash; is_taken(place = &next->edges[at & next->edge_mask]); at++) {
        if (place->hash == hash && place->child)
            rn_index_find(place->child, values, found);
        else if (place->hash == hash)
            rn_rule_set_add(found, place->rule_number - 1);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST calls deep */
static void follow(const branch *next, rn_values *values, rn_rule_set *found)
{
    const rn_value *value = rn_values_get(values, next->attribute);
    for (size_t i = 0; i < rn_reading_count(value); i++)
        follow_text(next, rn_reading(value, i), values, found);
}

/* NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST calls deep */
void rn_index_find(const rn_index *index, rn_values *values, rn_rule_set *found)
{
    for (guint i = 0; i < index->entries->len; i++)
        rn_rule_set_add(found, g_array_index(index->entries, entry, i).rule);
    if (!index->branches)
        return;
    /* Go through the node's attributes or the request's, whichever are fewer. */
    const ration_request *request = values->request;
    bool by_request =
        index->branches->len - index->unprompted_count > request->attribute_count && !values->way;
    for (guint i = 0; i < (by_request ? index->unprompted_count : index->branches->len); i++)
        follow(index->branches->pdata[i], values, found);
    for (size_t i = 0; by_request && i < request->attribute_count; i++) {
        const branch *next =
            g_hash_table_lookup(index->branches_by_name, &request->attributes[i].name);
        if (next && !next->is_unprompted)
            follow(next, values, found);
    }
}

bool rn_index_is_flat(const rn_index *index)
{
    return !index->branches;
}
