#include "util/yaml/tree.h"

#include "util/yaml/pairs.h"

/* What a node weighs besides its text. Aliases may add the weight of one more full document,
 * which bounds the work of whoever walks the tree. */
#define NODE_WEIGHT 8

/* A list or map that starts with this many scalars goes on as a run. */
#define RUN_LENGTH 256

/* A node, and how large it would be with its aliases written out. */
typedef struct subtree {
    rn_node node;
    size_t weight;
    size_t height;
} subtree;

typedef struct anchor {
    ration_text name;
    bool has_ended;
    subtree target; /* once it has ended */
} anchor;

/* A list or map that has begun. */
typedef struct frame {
    subtree whole;
    anchor *named;
    GArray *children; /* of rn_node; in a map, keys and values take turns */
    rn_run *run;      /* or NULL; it holds the children instead */
    bool needs_nodes;
    bool is_private; /* all in it hide their keys */
    bool is_rules;
    bool is_tiers; /* it is a run from the start, whatever it holds */
} frame;

struct rn_tree {
    rn_document *document;
    rn_mistakes *mistakes;
    frame frames[RN_MAX_NESTING];
    size_t depth;
    GHashTable *anchors_by_name;
    GPtrArray *anchors;
    size_t aliased_weight;

    /* The nodes of a tier are freed once it is in its run, but for those from an anchor on. */
    bool is_in_tiers, is_passing;
    GStringChunk *passing_texts;
    GPtrArray *passing_arrays;
};

rn_tree *rn_tree_new(rn_document *document, rn_mistakes *mistakes)
{
    rn_tree *tree = g_new0(rn_tree, 1);
    tree->document = document;
    tree->mistakes = mistakes;
    tree->anchors_by_name = rn_text_table_new(NULL);
    tree->anchors = g_ptr_array_new_with_free_func(g_free);
    tree->passing_texts = g_string_chunk_new(256);
    tree->passing_arrays = g_ptr_array_new_with_free_func(g_free);
    return tree;
}

void rn_tree_free(rn_tree *tree)
{
    for (size_t i = 0; i < tree->depth; i++) {
        g_array_unref(tree->frames[i].children);
        g_clear_pointer(&tree->frames[i].run, rn_run_free);
    }
    g_hash_table_unref(tree->anchors_by_name);
    g_ptr_array_unref(tree->anchors);
    g_string_chunk_free(tree->passing_texts);
    g_ptr_array_unref(tree->passing_arrays);
    g_free(tree);
}

static ration_text keep(rn_tree *tree, const yaml_char_t *text, size_t size)
{
    GStringChunk *texts = tree->is_passing ? tree->passing_texts : tree->document->texts;
    return (ration_text){g_string_chunk_insert_len(texts, (const char *)text, (gssize)size), size};
}

static anchor *open_anchor(rn_tree *tree, const yaml_char_t *name)
{
    if (!name)
        return NULL;
    tree->is_passing = false;
    anchor *named = g_new0(anchor, 1);
    named->name = keep(tree, name, strlen((const char *)name));
    g_ptr_array_add(tree->anchors, named);
    g_hash_table_replace(tree->anchors_by_name, &named->name, named);
    return named;
}

bool rn_refuse_tag_directives(rn_mistakes *mistakes, rn_place place)
{
    rn_mistake(mistakes, place, "YAML tags are not supported; remove the %%TAG lines");
    return false;
}

/* An unquoted text that starts with "!" is a tag, and would otherwise vanish without a word. */
static void check_tag(rn_tree *tree, const yaml_char_t *tag, rn_place place)
{
    if (tag && !g_str_has_prefix((const char *)tag, "tag:yaml.org,2002:"))
        rn_mistake(tree->mistakes, place,
                   "YAML tags are not supported; put text that starts with ! in quotes");
}

bool rn_refuse_rule_count(rn_mistakes *mistakes, rn_place place)
{
    rn_mistake(
        mistakes, place,
        "there are too many rules; the most is %d, so join similar ones with a key, tiers or "
        "a lookup",
        RATION_MAX_RULES);
    return false;
}

static bool set_root(rn_tree *tree, const rn_node *node)
{
    if (rn_node_is_null(node))
        return true;
    if (tree->document->has_root) {
        rn_mistake(tree->mistakes, node->place,
                   "a second YAML document starts here; remove the --- and keep one document");
        return false;
    }
    tree->document->root = *node;
    tree->document->has_root = true;
    return true;
}

static void begin_run(rn_tree *tree, frame *parent)
{
    parent->run = rn_run_new(tree->document->path);
    for (guint i = 0; i < parent->children->len; i++)
        rn_run_add(parent->run, &g_array_index(parent->children, rn_node, i));
    g_array_set_size(parent->children, 0);
}

static void keep_as_nodes(rn_tree *tree, frame *parent)
{
    parent->needs_nodes = true;
    if (!parent->run || parent->is_tiers)
        return;
    rn_walk walk = rn_run_walk(parent->run);
    for (rn_node child; rn_walk_next(&walk, &child);)
        g_array_append_val(parent->children, child);
    g_ptr_array_add(tree->document->runs, g_steal_pointer(&parent->run));
}

static bool fits_run(const rn_node *node)
{
    return node->kind == RN_NODE_SCALAR && !rn_is_merge_key(node);
}

static void await_tier(rn_tree *tree)
{
    g_string_chunk_clear(tree->passing_texts);
    g_ptr_array_set_size(tree->passing_arrays, 0);
    tree->is_passing = true;
}

static bool attach(rn_tree *tree, const subtree *child, anchor *named)
{
    if (named)
        *named = (anchor){named->name, true, *child};
    if (tree->depth == 0)
        return set_root(tree, &child->node);
    frame *parent = &tree->frames[tree->depth - 1];
    /* Millions of them would take seconds and gigabytes before the policy's reader counted. */
    if (parent->is_rules && parent->children->len == RATION_MAX_RULES)
        return rn_refuse_rule_count(tree->mistakes, child->node.place);
    parent->whole.weight += child->weight;
    parent->whole.height = MAX(parent->whole.height, child->height + 1);
    if (!fits_run(&child->node))
        keep_as_nodes(tree, parent);
    if (parent->children->len == RUN_LENGTH && !parent->needs_nodes && !parent->is_rules)
        begin_run(tree, parent);
    if (parent->run)
        rn_run_add(parent->run, &child->node);
    else
        g_array_append_vals(parent->children, &child->node, 1);
    if (parent->is_tiers)
        await_tier(tree);
    return true;
}

/* An entry that is indented too little lands in one of the maps around its lookup. */
static void hide_keys_around(rn_tree *tree)
{
    for (size_t i = 0; i < tree->depth; i++)
        tree->frames[i].whole.node.hides_keys = true;
    if (tree->depth)
        tree->frames[tree->depth - 1].is_private = true;
}

static bool add_scalar(rn_tree *tree, const yaml_event_t *event, rn_place place)
{
    check_tag(tree, event->data.scalar.tag, place);
    ration_text text = {(const char *)event->data.scalar.value, event->data.scalar.length};
    subtree scalar = {
        .node = {.place = place, .plain = event->data.scalar.plain_implicit, .text = text},
        .weight = NODE_WEIGHT + text.size,
    };
    if (G_UNLIKELY(rn_text_spells(text, "lookup") || rn_text_spells(text, "lookups")))
        hide_keys_around(tree);
    bool joins_run = tree->depth && tree->frames[tree->depth - 1].run && fits_run(&scalar.node);
    anchor *named = open_anchor(tree, event->data.scalar.anchor);
    if (!joins_run || named)
        scalar.node.text = keep(tree, event->data.scalar.value, text.size);
    return attach(tree, &scalar, named);
}

static bool fits_nesting(rn_tree *tree, size_t height, rn_place place)
{
    if (tree->depth + height <= RN_MAX_NESTING)
        return true;
    rn_mistake(tree->mistakes, place, "lists and maps are nested too deeply; the most is %d levels",
               RN_MAX_NESTING);
    return false;
}

static bool add_alias(rn_tree *tree, ration_text name, rn_place place)
{
    const anchor *named = g_hash_table_lookup(tree->anchors_by_name, &name);
    if (!named || !named->has_ended) {
        rn_mistake(tree->mistakes, place, "the alias %s %s",
                   tree->document->is_lookup ||
                           (tree->depth && tree->frames[tree->depth - 1].whole.node.hides_keys)
                       ? "here"
                       : rn_quote(name).text,
                   named ? "is inside its own anchor; refer to a node that has ended"
                         : "has no anchor above it; define one with &, or put text that starts "
                           "with * in quotes");
        return false;
    }
    tree->aliased_weight += named->target.weight;
    if (tree->aliased_weight > RN_MAX_DOCUMENT_SIZE) {
        rn_mistake(tree->mistakes, place,
                   "the aliases up to here stand for more than %zu MiB; repeat less",
                   RN_MAX_DOCUMENT_SIZE >> 20);
        return false;
    }
    subtree copy = named->target;
    copy.node.place = place;
    return fits_nesting(tree, copy.height, place) && attach(tree, &copy, NULL);
}

/* Whether the node that begins now is the value of that field. */
static bool begins_field(const rn_tree *tree, const char *name)
{
    const frame *parent = tree->depth ? &tree->frames[tree->depth - 1] : NULL;
    if (!parent || parent->whole.node.kind != RN_NODE_MAP || parent->children->len % 2 == 0)
        return false;
    const rn_node *key = &g_array_index(parent->children, rn_node, parent->children->len - 1);
    return key->kind == RN_NODE_SCALAR && rn_text_is(key->text, name);
}

/* Whether it is in a lookup, whose keys are often secrets, or where one is written. */
static bool begins_private(const rn_tree *tree)
{
    if (tree->depth == 0)
        return tree->document->is_lookup;
    return tree->frames[tree->depth - 1].is_private || begins_field(tree, "attributes");
}

static bool begin(rn_tree *tree, rn_node node, const yaml_char_t *name, const yaml_char_t *tag)
{
    if (!fits_nesting(tree, 1, node.place))
        return false;
    check_tag(tree, tag, node.place);
    if (tree->depth)
        keep_as_nodes(tree, &tree->frames[tree->depth - 1]);
    frame begun = {
        .whole = {.node = node, .weight = NODE_WEIGHT, .height = 1},
        .named = open_anchor(tree, name),
        .children = g_array_new(FALSE, FALSE, sizeof(rn_node)),
        .is_private = begins_private(tree),
        .is_rules = node.kind == RN_NODE_LIST && tree->depth == 1 && begins_field(tree, "rules"),
        .is_tiers = node.kind == RN_NODE_LIST && !tree->is_in_tiers && begins_field(tree, "tiers"),
    };
    begun.whole.node.hides_keys = begun.is_private;
    if (begun.is_tiers) {
        begun.run = rn_run_new(tree->document->path);
        tree->is_in_tiers = tree->is_passing = true;
    }
    tree->frames[tree->depth++] = begun;
    return true;
}

static void end_run(rn_tree *tree, frame *ended)
{
    rn_node *node = &ended->whole.node;
    bool is_map = node->kind == RN_NODE_MAP;
    g_array_unref(ended->children);
    node->is_run = true;
    node->run =
        is_map ? rn_pairs_settle_run(ended->run, node->hides_keys, tree->mistakes) : ended->run;
    rn_run_seal(node->run);
    node->count = node->run->count / (is_map ? 2 : 1);
    g_ptr_array_add(tree->document->runs, node->run);
}

static void end_nodes(rn_tree *tree, frame *ended)
{
    rn_node *node = &ended->whole.node;
    node->count = ended->children->len;
    /* A growing array has room to spare, which many short lists would keep. */
    void *contents = g_renew(rn_node, g_array_free(ended->children, FALSE), node->count);
    if (node->kind == RN_NODE_MAP) {
        node->count /= 2;
        contents = rn_pairs_settle(contents, &node->count, node->hides_keys, tree->mistakes);
    }
    node->children = contents;
    if (contents)
        g_ptr_array_add(tree->is_passing ? tree->passing_arrays : tree->document->arrays, contents);
}

static bool end(rn_tree *tree)
{
    frame *ended = &tree->frames[--tree->depth];
    if (ended->is_tiers)
        tree->is_in_tiers = tree->is_passing = false;
    if (ended->run)
        end_run(tree, ended);
    else
        end_nodes(tree, ended);
    return attach(tree, &ended->whole, ended->named);
}

bool rn_tree_add(rn_tree *tree, const yaml_event_t *event)
{
    rn_place place = rn_document_place(tree->document, event->start_mark);
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_scalar(tree, event, place);
    case YAML_ALIAS_EVENT:
        return add_alias(tree, ration_text_of((const char *)event->data.alias.anchor), place);
    case YAML_SEQUENCE_START_EVENT:
        return begin(tree, (rn_node){.place = place, .kind = RN_NODE_LIST},
                     event->data.sequence_start.anchor, event->data.sequence_start.tag);
    case YAML_MAPPING_START_EVENT:
        return begin(tree, (rn_node){.place = place, .kind = RN_NODE_MAP},
                     event->data.mapping_start.anchor, event->data.mapping_start.tag);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return end(tree);
    case YAML_DOCUMENT_START_EVENT:
        return event->data.document_start.tag_directives.start ==
                   event->data.document_start.tag_directives.end ||
               rn_refuse_tag_directives(tree->mistakes, place);
    default:
        return true;
    }
}
