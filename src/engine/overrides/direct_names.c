#include "engine/overrides/direct_names.h"

void rn_direct_names_init(rn_direct_names *names)
{
    *names = (rn_direct_names){PTHREAD_MUTEX_INITIALIZER,
                               g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free)};
}

void rn_direct_names_destroy(rn_direct_names *names)
{
    g_hash_table_unref(names->by_scope);
    pthread_mutex_destroy(&names->lock);
}

void rn_direct_names_learn(rn_direct_names *names, rn_direct_name news)
{
    pthread_mutex_lock(&names->lock);
    rn_direct_name *known = g_hash_table_lookup(names->by_scope, &news.scope);
    if (!known) {
        known = g_memdup2(&news, sizeof news);
        g_hash_table_insert(names->by_scope, &known->scope, known);
    }
    known->has_bucket |= news.has_bucket;
    known->has_reader |= news.has_reader;
    if (news.check) {
        known->check = news.check;
        known->context = news.context;
    }
    pthread_mutex_unlock(&names->lock);
}

rn_direct_name rn_direct_names_find(rn_direct_names *names, uint64_t scope)
{
    pthread_mutex_lock(&names->lock);
    const rn_direct_name *known = g_hash_table_lookup(names->by_scope, &scope);
    rn_direct_name copy = known ? *known : (rn_direct_name){0};
    pthread_mutex_unlock(&names->lock);
    return copy;
}

static void list_name(void *scope G_GNUC_UNUSED, void *known, void *list)
{
    g_ptr_array_add(list, (char *)((rn_direct_name *)known)->name);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

GPtrArray *rn_direct_names_list(rn_direct_names *names)
{
    GPtrArray *list = g_ptr_array_new();
    pthread_mutex_lock(&names->lock);
    g_hash_table_foreach(names->by_scope, list_name, list);
    pthread_mutex_unlock(&names->lock);
    g_ptr_array_sort(list, compare_names);
    return list;
}

char *rn_direct_name_check(const rn_direct_name *direct, const ration_attribute *parts,
                           size_t count, int64_t *period_us)
{
    *period_us = 0;
    if (!g_utf8_validate(direct->name, -1, NULL))
        return g_strdup("only a counter whose name is UTF-8 can have overrides");
    if (direct->check)
        return direct->check(direct->context, direct->name, parts, count, period_us);
    if (!parts || direct->has_reader || (count == 1 && rn_text_is(parts->name, "key")))
        return NULL;
    return g_strdup_printf("\"%s\" counts by key; give that and nothing else", direct->name);
}

/* Any order will do that is the same on every node. */
static int compare_texts(ration_text a, ration_text b)
{
    if (a.size != b.size)
        return a.size < b.size ? -1 : 1;
    return a.size ? memcmp(a.data, b.data, a.size) : 0;
}

/* Values of one name keep their order, as to swap them is to name another key. */
rn_override_id rn_direct_key_id(uint64_t scope, ration_attribute *parts, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        for (size_t j = i; j > 0 && compare_texts(parts[j - 1].name, parts[j].name) > 0; j--) {
            ration_attribute moved = parts[j];
            parts[j] = parts[j - 1];
            parts[j - 1] = moved;
        }
    }
    rn_override_id id = {.scope = scope};
    crypto_generichash_state hash;
    crypto_generichash_init(&hash, NULL, 0, sizeof id.key.bytes);
    for (size_t i = 0; i < count; i++) {
        rn_hash_text(&hash, parts[i].name);
        rn_hash_text(&hash, parts[i].value);
    }
    crypto_generichash_final(&hash, id.key.bytes, sizeof id.key.bytes);
    return id;
}
