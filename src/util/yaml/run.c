/* A scalar is three numbers, seven bits to a byte, and then its terminated text. The numbers are
 * how far its line and its column are from those before, and its size with `plain`. */
#include "util/yaml/run.h"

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

void rn_run_add(rn_run *run, const rn_node *scalar)
{
    uint32_t lines = scalar->place.line - run->last.line;
    put(run->bytes, lines);
    put(run->bytes, scalar->place.column - (lines ? 0 : run->last.column));
    put(run->bytes, (uint32_t)scalar->text.size << 1 | scalar->plain);
    g_string_append_len(run->bytes, scalar->text.data, (gssize)scalar->text.size + 1);
    run->last = scalar->place;
    run->count++;
}

rn_walk rn_run_walk(const rn_run *run)
{
    return (rn_walk){.left = run->count, .at = run->bytes->str, .place.file = run->last.file};
}

rn_walk rn_node_walk(const rn_node *node)
{
    if (node->kind == RN_NODE_SCALAR)
        return (rn_walk){.left = 1, .next = node};
    if (node->is_run)
        return rn_run_walk(node->run);
    return (rn_walk){.left = node->count * (node->kind == RN_NODE_MAP ? 2 : 1),
                     .next = node->children};
}

bool rn_walk_next(rn_walk *walk, rn_node *child)
{
    if (walk->left == 0)
        return false;
    walk->left--;
    if (walk->next) {
        *child = *walk->next++;
        return true;
    }
    uint32_t lines = take(&walk->at);
    walk->place.line += lines;
    walk->place.column = take(&walk->at) + (lines ? 0 : walk->place.column);
    uint32_t size = take(&walk->at);
    *child = (rn_node){.place = walk->place, .plain = size & 1, .text = {walk->at, size >> 1}};
    walk->at += child->text.size + 1;
    return true;
}

const rn_node *rn_list_items(const rn_node *list)
{
    if (!list->is_run)
        return list->children;
    rn_run *run = list->run;
    if (!run->nodes) {
        run->nodes = g_new(rn_node, run->count);
        rn_walk walk = rn_run_walk(run);
        for (rn_node *child = run->nodes; rn_walk_next(&walk, child);)
            child++;
    }
    return run->nodes;
}
