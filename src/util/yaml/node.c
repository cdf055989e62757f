#include "util/yaml/document.h"

bool rn_node_is_null(const rn_node *node)
{
    return node->kind == RN_NODE_SCALAR && node->plain &&
           (node->text.size == 0 || rn_text_is(node->text, "~") ||
            rn_text_spells(node->text, "null"));
}

const rn_node *rn_node_get(const rn_node *map, const char *key)
{
    for (size_t i = 0; map->kind == RN_NODE_MAP && i < map->count; i++) {
        if (rn_text_is(rn_map_pairs(map)[i].key.text, key))
            return &rn_map_pairs(map)[i].value;
    }
    return NULL;
}

const rn_node *rn_node_items(const rn_node *node, size_t *count)
{
    *count = node->kind == RN_NODE_LIST ? node->count : 1;
    return node->kind == RN_NODE_LIST ? rn_list_items(node) : node;
}

bool rn_node_expect(const rn_node *node, rn_node_kind kind, const char *what, rn_mistakes *mistakes)
{
    static const char *const kinds[] = {
        [RN_NODE_SCALAR] = "a single value",
        [RN_NODE_LIST] = "a list",
        [RN_NODE_MAP] = "a map of \"name: value\"",
    };
    if (rn_node_is_null(node)) {
        bool may_mean_text = kind == RN_NODE_SCALAR && node->text.size > 0;
        rn_mistake(mistakes, node->place, "%s has no value; it must be %s%s", what, kinds[kind],
                   may_mean_text ? ", in quotes if this text is meant" : "");
        return false;
    }
    if (node->kind != kind)
        rn_mistake(mistakes, node->place, "%s is %s; it must be %s", what, kinds[node->kind],
                   kinds[kind]);
    return node->kind == kind;
}

bool rn_node_bool(const rn_node *node, const char *what, bool *value, rn_mistakes *mistakes)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    if (!rn_node_expect(node, RN_NODE_SCALAR, what, mistakes))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (rn_text_spells(node->text, words[i])) {
            *value = i % 2;
            return true;
        }
    }
    rn_mistake(mistakes, node->place, "%s is %s; it must be true or false", what,
               rn_quote(node->text).text);
    return false;
}

bool rn_node_choice(const rn_node *node, const char *what, const char *const *words, size_t *index,
                    rn_mistakes *mistakes)
{
    if (!rn_node_expect(node, RN_NODE_SCALAR, what, mistakes))
        return false;
    for (size_t i = 0; words[i]; i++) {
        if (rn_text_is(node->text, words[i])) {
            *index = i;
            return true;
        }
    }
    rn_mistake_unknown(mistakes, node->place, what, node->text, words);
    return false;
}

bool rn_node_algorithm(const rn_node *node, rn_algorithm_test test, ration_algorithm *algorithm,
                       rn_mistakes *mistakes)
{
    const char *names[RN_ALGORITHM_COUNT + 1] = {0};
    ration_algorithm choices[RN_ALGORITHM_COUNT] = {0};
    size_t count = 0;
    for (ration_algorithm each = 0; each < RN_ALGORITHM_COUNT; each++) {
        if (!test || test(each)) {
            names[count] = rn_algorithms[each]->name;
            choices[count++] = each;
        }
    }
    size_t index;
    if (!rn_node_choice(node, "algorithm", names, &index, mistakes))
        return false;
    *algorithm = choices[index];
    return true;
}

static void report_unknown_field(const rn_node *key, bool is_hidden, const rn_field *fields,
                                 size_t count, rn_mistakes *mistakes)
{
    const char **known = g_new0(const char *, count + 1);
    for (size_t i = 0; i < count; i++)
        known[i] = fields[i].name;
    if (is_hidden)
        rn_mistake_stray(mistakes, key->place, key->text, known);
    else
        rn_mistake_unknown(mistakes, key->place, "field", key->text, known);
    g_free(known);
}

bool rn_node_fields(const rn_node *map, const char *what, const rn_field *fields, size_t count,
                    const rn_pair **found, rn_mistakes *mistakes)
{
    for (size_t field = 0; field < count; field++)
        found[field] = NULL;
    if (!rn_node_expect(map, RN_NODE_MAP, what, mistakes))
        return false;
    for (size_t i = 0; i < map->count; i++) {
        const rn_node *key = &rn_map_pairs(map)[i].key;
        size_t field = 0;
        while (field < count && !rn_text_is(key->text, fields[field].name))
            field++;
        if (field == count)
            report_unknown_field(key, map->hides_keys, fields, count, mistakes);
        else
            found[field] = &rn_map_pairs(map)[i];
    }
    return true;
}
