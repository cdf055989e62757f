#include "engine/overrides/overrides.h"

static guint hash_id(const void *data)
{
    const rn_override_id *id = data;
    guint hash;
    memcpy(&hash, id->key.bytes, sizeof hash);
    return hash ^ (guint)id->scope;
}

static gboolean ids_equal(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(rn_override_id)) == 0;
}

static rn_override_set *set_new(void)
{
    rn_override_set *set = g_new0(rn_override_set, 1);
    set->by_id = g_hash_table_new_full(hash_id, ids_equal, NULL, rn_override_release);
    set->scopes = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    set->next_expiry_us = INT64_MAX;
    return set;
}

static void set_free(void *data)
{
    rn_override_set *set = data;
    g_hash_table_destroy(set->scopes);
    g_hash_table_destroy(set->by_id);
    g_free(set);
}

/* Takes over the caller's hold. */
static void set_add(rn_override_set *set, rn_override *override)
{
    g_hash_table_add(set->scopes, g_memdup2(&override->id.scope, sizeof override->id.scope));
    set->next_expiry_us = MIN(set->next_expiry_us, override->expires_us);
    g_hash_table_replace(set->by_id, &override->id, override);
}

/* These three are for the holder of `change_lock`. */

static void free_unread_sets(rn_overrides *overrides)
{
    for (guint i = overrides->retired->len; i-- > 0;) {
        const rn_override_set *set = overrides->retired->pdata[i];
        if (set->holders == 0)
            g_ptr_array_remove_index_fast(overrides->retired, i);
    }
}

static void publish(rn_overrides *overrides, rn_override_set *next)
{
    if (g_hash_table_size(next->by_id) == 0)
        g_clear_pointer(&next, set_free);
    if (overrides->current)
        g_ptr_array_add(overrides->retired, overrides->current);
    rn_lock(&overrides->current_lock);
    overrides->current = next;
    rn_unlock(&overrides->current_lock);
    free_unread_sets(overrides);
}

/* The current set without `id`, which may be NULL, and without what has expired by `now_us`. */
static rn_override_set *copy_without(const rn_overrides *overrides, const rn_override_id *id,
                                     int64_t now_us)
{
    rn_override_set *copy = set_new();
    const rn_override_set *current = overrides->current;
    if (!current)
        return copy;
    GHashTableIter each;
    g_hash_table_iter_init(&each, current->by_id);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        rn_override *override = value;
        if (override->expires_us > now_us && !(id && ids_equal(id, &override->id)))
            set_add(copy, rn_override_hold(override));
    }
    return copy;
}

void rn_overrides_init(rn_overrides *overrides)
{
    *overrides = (rn_overrides){.change_lock = PTHREAD_MUTEX_INITIALIZER,
                                .put_lock = PTHREAD_MUTEX_INITIALIZER,
                                .retired = g_ptr_array_new_with_free_func(set_free)};
}

void rn_overrides_destroy(rn_overrides *overrides)
{
    if (overrides->current)
        set_free(overrides->current);
    g_ptr_array_unref(overrides->retired);
}

size_t rn_overrides_load(rn_overrides *overrides, const char *const *texts, size_t count)
{
    rn_override_set *next = set_new();
    g_autoptr(GPtrArray) old = rn_overrides_list(overrides, 0);
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal); /* parsing is slow */
    for (guint i = 0; i < old->len; i++) {
        rn_override *override = old->pdata[i];
        if (override->stored)
            g_hash_table_insert(known, override->stored, override);
    }
    size_t unread = 0;
    for (size_t i = 0; i < count; i++) {
        rn_override *override = g_hash_table_lookup(known, texts[i]);
        override = override ? rn_override_hold(override) : rn_override_read(texts[i]);
        if (override)
            set_add(next, override);
        else
            unread++;
    }
    pthread_mutex_lock(&overrides->change_lock);
    publish(overrides, next);
    pthread_mutex_unlock(&overrides->change_lock);
    return unread;
}

static bool has_room(rn_overrides *overrides, const rn_override_id *id)
{
    rn_override_set *set = rn_overrides_enter(overrides);
    bool fits = !set || g_hash_table_size(set->by_id) < RN_MAX_OVERRIDES ||
                g_hash_table_contains(set->by_id, id);
    rn_override_set_leave(set);
    return fits;
}

static char *send_home(rn_overrides *overrides, const rn_override_id *id,
                       const rn_override *override)
{
    if (override && !has_room(overrides, id))
        return g_strdup_printf("there are %d overrides, which is the most; remove some, or use "
                               "tiers and a lookup for lasting terms",
                               RN_MAX_OVERRIDES);
    if (!overrides->home.put)
        return NULL;
    g_autofree char *text = override ? rn_override_write(override) : NULL;
    return overrides->home.put(overrides->home.context, rn_override_id_write(id).text, text,
                               override ? override->expires_us : 0);
}

static char *change(rn_overrides *overrides, const rn_override_id *id, rn_override *override)
{
    pthread_mutex_lock(&overrides->put_lock);
    char *error = send_home(overrides, id, override);
    if (!error && !overrides->home.loads_changes) {
        pthread_mutex_lock(&overrides->change_lock);
        rn_override_set *next = copy_without(overrides, id, 0);
        if (override)
            set_add(next, rn_override_hold(override));
        publish(overrides, next);
        pthread_mutex_unlock(&overrides->change_lock);
    }
    pthread_mutex_unlock(&overrides->put_lock);
    return error;
}

char *rn_overrides_put(rn_overrides *overrides, rn_override *override)
{
    return change(overrides, &override->id, override);
}

char *rn_overrides_remove(rn_overrides *overrides, const rn_override_id *id)
{
    return change(overrides, id, NULL);
}

void rn_overrides_tidy(rn_overrides *overrides, int64_t now_us)
{
    pthread_mutex_lock(&overrides->change_lock);
    const rn_override_set *current = overrides->current;
    if (current && current->next_expiry_us <= now_us)
        publish(overrides, copy_without(overrides, NULL, now_us));
    free_unread_sets(overrides);
    pthread_mutex_unlock(&overrides->change_lock);
}

static int newest_first(const void *left, const void *right)
{
    int64_t a = (*(rn_override *const *)left)->created_us;
    int64_t b = (*(rn_override *const *)right)->created_us;
    return (a < b) - (a > b);
}

GPtrArray *rn_overrides_list(rn_overrides *overrides, int64_t now_us)
{
    GPtrArray *list = g_ptr_array_new_with_free_func(rn_override_release);
    rn_override_set *set = rn_overrides_enter(overrides);
    if (!set)
        return list;
    GHashTableIter each;
    g_hash_table_iter_init(&each, set->by_id);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        if (((rn_override *)value)->expires_us > now_us)
            g_ptr_array_add(list, rn_override_hold(value));
    }
    rn_override_set_leave(set);
    g_ptr_array_sort(list, newest_first);
    return list;
}

rn_override_set *rn_overrides_enter(rn_overrides *overrides)
{
    rn_lock(&overrides->current_lock);
    rn_override_set *set = overrides->current;
    if (set)
        set->holders++;
    rn_unlock(&overrides->current_lock);
    return set;
}

void rn_override_set_leave(rn_override_set *set)
{
    if (set)
        set->holders--;
}

const rn_override *rn_override_set_get(const rn_override_set *set, const rn_rule *rule,
                                       const rn_override_id *id, int64_t now_us)
{
    const rn_override *found = set ? g_hash_table_lookup(set->by_id, id) : NULL;
    return found && rn_override_applies(found, rule, now_us) ? found : NULL;
}

const rn_override *rn_override_set_find(const rn_override_set *set, const rn_rule *rule,
                                        uint64_t scope, ration_text key, int64_t now_us)
{
    if (!set || !g_hash_table_contains(set->scopes, &scope))
        return NULL;
    return rn_override_set_get(set, rule, &(rn_override_id){scope, rn_digest_of(key)}, now_us);
}
