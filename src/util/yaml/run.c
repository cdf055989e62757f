/* A node is three numbers, seven bits to a byte: how far its line and its column are from those
 * before, and its size with its form. Then comes a scalar's terminated text, the children of a list
 * or map, or the node of another run as it is. */
#include "util/yaml/run.h"

enum {
    QUOTED,
    PLAIN,
    LIST,
    MAP,
    OTHER_RUN,
    FORM_BITS = 3
};

rn_run *rn_run_new(const char *file)
{
    rn_run *run = g_new(rn_run, 1);
    *run = (rn_run){g_string_new(NULL), .last.file = file};
    return run;
}

void rn_run_free(void *run)
{
    g_string_free(((rn_run *)run)->bytes, TRUE);
    g_free(((rn_run *)run)->nodes);
    g_clear_pointer(&((rn_run *)run)->arrays, g_ptr_array_unref);
    g_free(run);
}

static void put(GString *bytes, uint32_t number)
{
    for (; number >= 0x80; number >>= 7)
        g_string_append_c(bytes, (char)(number | 0x80));
    g_string_append_c(bytes, (char)number);
}

static uint32_t take(const char **at)
{
    uint32_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint32_t byte = (unsigned char)*(*at)++;
        number |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
}

static size_t child_count(const rn_node *node)
{
    return node->count * (node->kind == RN_NODE_MAP ? 2 : 1);
}

/* NOLINTNEXTLINE(misc-no-recursion): at most RN_MAX_NESTING calls deep */
static void put_node(rn_run *run, const rn_node *node)
{
    uint32_t lines = node->place.line - run->last.line; /* wraps around inside an alias */
    put(run->bytes, lines);
    put(run->bytes, node->place.column - (lines ? 0 : run->last.column));
    run->last = node->place;
    if (node->kind == RN_NODE_SCALAR) {
        put(run->bytes, (uint32_t)node->text.size << FORM_BITS | (node->plain ? PLAIN : QUOTED));
        g_string_append_len(run->bytes, node->text.data, (gssize)node->text.size + 1);
    } else if (node->is_run) {
        put(run->bytes, OTHER_RUN);
        g_string_append_len(run->bytes, (const char *)node, sizeof *node);
    } else {
        put(run->bytes,
            (uint32_t)node->count << FORM_BITS | (node->kind == RN_NODE_MAP ? MAP : LIST));
        for (size_t i = 0; i < child_count(node); i++)
            put_node(run, &node->children[i]);
    }
}

void rn_run_add(rn_run *run, const rn_node *node)
{
    put_node(run, node);
    run->is_nested |= node->kind != RN_NODE_SCALAR;
    run->count++;
}

void rn_run_seal(rn_run *run)
{
    run->bytes->allocated_len = run->bytes->len + 1;
    run->bytes->str = g_realloc(run->bytes->str, run->bytes->allocated_len);
}

/* `arrays` gets the children of a list or map. */
/* NOLINTNEXTLINE(misc-no-recursion): at most RN_MAX_NESTING calls deep */
static void take_node(rn_walk *walk, rn_node *node, GPtrArray *arrays)
{
    uint32_t lines = take(&walk->at);
    walk->place.line += lines;
    walk->place.column = take(&walk->at) + (lines ? 0 : walk->place.column);
    uint32_t number = take(&walk->at);
    uint32_t size = number >> FORM_BITS, form = number & ((1U << FORM_BITS) - 1);
    if (form == QUOTED || form == PLAIN) {
        *node = (rn_node){.place = walk->place, .plain = form == PLAIN, .text = {walk->at, size}};
        walk->at += size + 1;
    } else if (form == OTHER_RUN) {
        memcpy(node, walk->at, sizeof *node);
        walk->at += sizeof *node;
    } else {
        *node = (rn_node){walk->place, form == MAP ? RN_NODE_MAP : RN_NODE_LIST, .count = size};
        size_t count = child_count(node);
        rn_node *children = g_new(rn_node, count);
        g_ptr_array_add(arrays, children);
        for (size_t i = 0; i < count; i++)
            take_node(walk, &children[i], arrays);
        node->children = children;
    }
}

rn_walk rn_run_walk(const rn_run *run)
{
    return (rn_walk){.left = run->count, .at = run->bytes->str, .place.file = run->last.file};
}

rn_walk rn_node_walk(const rn_node *node)
{
    if (node->kind == RN_NODE_SCALAR)
        return (rn_walk){.left = 1, .next = node};
    if (node->is_run && !node->run->is_nested)
        return rn_run_walk(node->run);
    return (rn_walk){.left = child_count(node), .next = rn_list_items(node)};
}

bool rn_walk_next(rn_walk *walk, rn_node *child)
{
    if (walk->left == 0)
        return false;
    walk->left--;
    if (walk->next)
        *child = *walk->next++;
    else
        take_node(walk, child, NULL);
    return true;
}

void rn_list_each(const rn_node *list, rn_item_fn *visit, void *context)
{
    g_autoptr(GPtrArray) arrays = g_ptr_array_new_with_free_func(g_free);
    rn_walk walk = list->is_run ? rn_run_walk(list->run) : (rn_walk){0};
    for (size_t i = 0; i < list->count; i++) {
        rn_node item;
        if (list->is_run)
            take_node(&walk, &item, arrays);
        else
            item = list->children[i];
        visit(context, &item, i);
        g_ptr_array_set_size(arrays, 0);
    }
}

const rn_node *rn_list_items(const rn_node *list)
{
    if (!list->is_run)
        return list->children;
    rn_run *run = list->run;
    if (!run->nodes && run->count) {
        run->nodes = g_new(rn_node, run->count);
        run->arrays = g_ptr_array_new_with_free_func(g_free);
        rn_walk walk = rn_run_walk(run);
        for (size_t i = 0; i < run->count; i++)
            take_node(&walk, &run->nodes[i], run->arrays);
    }
    return run->nodes;
}
