#include "engine/overrides/index.h"

#include "engine/overrides/network.h"

/* The table has room for a chain for each override that there can be, so it never moves. Only as
 * many chains are used as the overrides need, one more at a time, since a page takes memory from
 * the first write on. A hash keeps its stripe as chains split. */
#define CHAIN_BITS 20
#define FIRST_CHAINS 1024
#define CHAINS_PER_OVERRIDE 4
#define DROPS_PER_TIDY 2048

/* Never freed before the index, so decisions read these without a lock. */
typedef struct rn_scope_count {
    uint64_t scope;
    atomic_size_t count;
    atomic_size_t network_count;        /* of the rule with this scope */
    atomic_uint *_Atomic prefix_counts; /* the same by slot; NULL until there has been one */
    struct rn_scope_count *next;
} rn_scope_count;

static int compare_ids(const rn_override *left, const rn_override *right)
{
    return memcmp(&left->id, &right->id, sizeof left->id);
}

static int newest_first(const void *left, const void *right)
{
    int64_t a = ((const rn_override *)left)->effect.created_us;
    int64_t b = ((const rn_override *)right)->effect.created_us;
    return a == b ? compare_ids(left, right) : (a < b) - (a > b);
}

static int soonest_first(const void *left, const void *right)
{
    int64_t a = ((const rn_override *)left)->effect.expires_us;
    int64_t b = ((const rn_override *)right)->effect.expires_us;
    return a == b ? compare_ids(left, right) : (a > b) - (a < b);
}

void rn_override_index_init(rn_override_index *index)
{
    *index = (rn_override_index){.multiplier = (uint64_t)g_random_int() << 32 | g_random_int() | 1,
                                 .chain_count = FIRST_CHAINS,
                                 .chains = g_malloc0(sizeof *index->chains << CHAIN_BITS),
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .by_age = g_tree_new(newest_first),
                                 .by_expiry = g_tree_new(soonest_first)};
}

void rn_override_index_destroy(rn_override_index *index)
{
    for (GTreeNode *node = g_tree_node_first(index->by_age); node; node = g_tree_node_next(node))
        g_free(g_tree_node_key(node));
    g_tree_unref(index->by_age);
    g_tree_unref(index->by_expiry);
    for (size_t i = 0; i < RN_INDEX_SCOPE_CHAINS; i++) {
        for (rn_scope_count *each = index->scopes[i], *next; each; each = next) {
            next = each->next;
            g_free((void *)each->prefix_counts);
            g_free(each);
        }
    }
    g_free((void *)index->chains);
    pthread_mutex_destroy(&index->lock);
}

static size_t hash_of(const rn_override_index *index, const rn_override_id *id)
{
    uint64_t words[2];
    memcpy(words, id->key.bytes, sizeof words);
    uint64_t hash = (id->scope ^ words[0]) * index->multiplier;
    return (hash ^ hash >> 32 ^ words[1]) * index->multiplier >> (64 - CHAIN_BITS);
}

/* Linear hashing: by as many bits as lead to a chain that is in use. */
static size_t chain_among(size_t hash, size_t chain_count)
{
    size_t mask = ((size_t)1 << g_bit_storage(chain_count)) - 1;
    return hash & ((hash & mask) < chain_count ? mask : mask / 2);
}

static size_t chain_of(const rn_override_index *index, const rn_override_id *id)
{
    return chain_among(hash_of(index, id), index->chain_count);
}

static rn_override *in_chain(rn_override *each, const rn_override_id *id)
{
    while (each && memcmp(&each->id, id, sizeof *id) != 0)
        each = each->next;
    return each;
}

static rn_scope_count *find_scope(const rn_override_index *index, uint64_t scope)
{
    rn_scope_count *each = index->scopes[scope % RN_INDEX_SCOPE_CHAINS];
    while (each && each->scope != scope)
        each = each->next;
    return each;
}

bool rn_override_find_id(rn_override_index *index, const rn_override_id *id, int64_t period,
                         int64_t now_us, rn_override_effect *effect)
{
    size_t hash = hash_of(index, id), chain_count = index->chain_count;
    if (!index->chains[chain_among(hash, chain_count)] && chain_count == index->chain_count)
        return false;
    rn_spinlock *lock = &index->stripes[hash % RN_INDEX_LOCKS].lock;
    rn_lock(lock);
    const rn_override *found = in_chain(index->chains[chain_among(hash, index->chain_count)], id);
    bool applies = found && rn_override_applies(&found->effect, period, now_us);
    if (applies)
        *effect = found->effect;
    rn_unlock(lock);
    return applies;
}

static G_GNUC_NO_INLINE bool find_network(rn_override_index *index, const rn_rule *rule,
                                          const rn_scope_count *in_scope, ration_text key,
                                          int64_t now_us, rn_override_id *id,
                                          rn_override_effect *effect)
{
    rn_address address;
    if (!rn_key_address(rule, key, &address))
        return false;
    const atomic_uint *counts = in_scope->prefix_counts + rn_prefix_slot(&address, 0);
    const rn_digest others[] = {rn_other_values(rule, key), {{0}}};
    size_t tries = rule->key_count > 1 ? 2 : 1;
    for (unsigned prefix = rn_key_prefix(rule, &address) + 1; prefix-- > 0;) {
        for (size_t i = 0; counts[prefix] && i < tries; i++) {
            *id = rn_network_id(in_scope->scope, &others[i], address, prefix);
            if (rn_override_find_id(index, id, rn_override_period(rule), now_us, effect))
                return true;
        }
    }
    return false;
}

bool rn_override_find(rn_override_index *index, const rn_rule *rule, uint64_t scope,
                      ration_text key, int64_t now_us, rn_override_id *id,
                      rn_override_effect *effect)
{
    const rn_scope_count *in_scope = find_scope(index, scope);
    if (!in_scope)
        return false;
    if (in_scope->count) {
        *id = (rn_override_id){scope, rn_digest_of(key)};
        if (rn_override_find_id(index, id, rn_override_period(rule), now_us, effect))
            return true;
    }
    return in_scope->network_count && find_network(index, rule, in_scope, key, now_us, id, effect);
}

/* These are for the holder of the mutex. */

static rn_scope_count *add_scope(rn_override_index *index, uint64_t scope)
{
    rn_scope_count *in_scope = find_scope(index, scope);
    if (!in_scope) {
        in_scope = g_new(rn_scope_count, 1);
        *in_scope = (rn_scope_count){scope, .next = index->scopes[scope % RN_INDEX_SCOPE_CHAINS]};
        index->scopes[scope % RN_INDEX_SCOPE_CHAINS] = in_scope;
    }
    return in_scope;
}

/* A key's id that looks like a network's adds to the prefixes of a scope that no rule has. */
static void count_change(rn_override_index *index, const rn_override_id *id, int change)
{
    add_scope(index, id->scope)->count += (size_t)change;
    index->count += (size_t)change;
    unsigned slot;
    if (!rn_network_slot_of(id, &slot))
        return;
    rn_scope_count *of_rule = add_scope(index, rn_network_scope(id->scope));
    if (!of_rule->prefix_counts)
        of_rule->prefix_counts = g_new0(atomic_uint, RN_PREFIX_SLOTS);
    of_rule->prefix_counts[slot] += (unsigned)change;
    of_rule->network_count += (size_t)change;
}

/* In one step, so that a key whose override is replaced is never without one. */
static rn_override *relink(rn_override_index *index, const rn_override_id *id, rn_override *added)
{
    size_t chain = chain_of(index, id);
    rn_override *before = NULL, *old = index->chains[chain];
    for (; old && memcmp(&old->id, id, sizeof *id) != 0; old = old->next)
        before = old;
    rn_override *rest = old ? old->next : NULL;
    if (added)
        added->next = rest;
    rn_spinlock *lock = &index->stripes[chain % RN_INDEX_LOCKS].lock;
    rn_lock(lock);
    if (before)
        before->next = added ? added : rest;
    else
        index->chains[chain] = added ? added : rest;
    rn_unlock(lock);
    return old;
}

/* The count changes after the new chain is whole and before the old one is emptied, so a reader
 * without the lock that finds a chain empty can tell whether it looked in the right one. */
static void add_chain(rn_override_index *index)
{
    size_t added = index->chain_count, split = chain_among(added, added);
    rn_spinlock *lock = &index->stripes[split % RN_INDEX_LOCKS].lock;
    rn_override *heads[2] = {NULL, NULL};
    rn_lock(lock);
    for (rn_override *each = index->chains[split], *next; each; each = next) {
        bool moves = chain_among(hash_of(index, &each->id), added + 1) == added;
        next = each->next;
        each->next = heads[moves];
        heads[moves] = each;
    }
    index->chains[added] = heads[1];
    index->chain_count++;
    index->chains[split] = heads[0];
    rn_unlock(lock);
}

static void replace(rn_override_index *index, const rn_override_id *id, rn_override *added)
{
    rn_override *old = relink(index, id, added);
    if (!old != !added)
        count_change(index, id, added ? 1 : -1);
    if (old) {
        g_tree_remove(index->by_age, old);
        g_tree_remove(index->by_expiry, old);
    }
    if (added) {
        added->load = index->load;
        g_tree_insert(index->by_age, added, NULL);
        g_tree_insert(index->by_expiry, added, NULL);
    }
    g_free(old);
    while (index->chain_count < MIN(CHAINS_PER_OVERRIDE * index->count, (size_t)1 << CHAIN_BITS))
        add_chain(index);
}

static void drop_expired(rn_override_index *index, int64_t now_us, size_t most)
{
    for (GTreeNode *first; most-- > 0 && (first = g_tree_node_first(index->by_expiry));) {
        const rn_override *override = g_tree_node_key(first);
        if (override->effect.expires_us > now_us)
            return;
        replace(index, &override->id, NULL);
    }
}

const atomic_size_t *rn_override_scope_count(rn_override_index *index, uint64_t scope)
{
    pthread_mutex_lock(&index->lock);
    const rn_scope_count *in_scope = add_scope(index, scope);
    pthread_mutex_unlock(&index->lock);
    return &in_scope->count;
}

void rn_override_index_set(rn_override_index *index, const rn_override_id *id,
                           rn_override *override)
{
    pthread_mutex_lock(&index->lock);
    replace(index, id, override);
    pthread_mutex_unlock(&index->lock);
}

void rn_override_index_begin_load(rn_override_index *index)
{
    pthread_mutex_lock(&index->lock);
    index->load++;
    pthread_mutex_unlock(&index->lock);
}

GArray *rn_override_index_not_loaded(rn_override_index *index)
{
    GArray *ids = g_array_new(false, false, sizeof(rn_override_id));
    pthread_mutex_lock(&index->lock);
    for (GTreeNode *node = g_tree_node_first(index->by_age); node; node = g_tree_node_next(node)) {
        rn_override *override = g_tree_node_key(node);
        if (override->load != index->load)
            g_array_append_val(ids, override->id);
    }
    pthread_mutex_unlock(&index->lock);
    return ids;
}

void rn_override_index_tidy(rn_override_index *index, int64_t now_us)
{
    if (pthread_mutex_trylock(&index->lock) != 0)
        return;
    drop_expired(index, now_us, DROPS_PER_TIDY);
    pthread_mutex_unlock(&index->lock);
}

size_t rn_override_count(rn_override_index *index, int64_t now_us)
{
    pthread_mutex_lock(&index->lock);
    drop_expired(index, now_us, SIZE_MAX);
    size_t count = index->count;
    pthread_mutex_unlock(&index->lock);
    return count;
}

rn_override *rn_override_copy(rn_override_index *index, const rn_override_id *id, int64_t now_us)
{
    pthread_mutex_lock(&index->lock);
    const rn_override *found = in_chain(index->chains[chain_of(index, id)], id);
    rn_override *copy =
        found && now_us < found->effect.expires_us ? g_memdup2(found, found->size) : NULL;
    pthread_mutex_unlock(&index->lock);
    return copy;
}

GPtrArray *rn_override_list(rn_override_index *index, const rn_override *after, size_t most,
                            int64_t now_us)
{
    GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
    pthread_mutex_lock(&index->lock);
    drop_expired(index, now_us, SIZE_MAX);
    GTreeNode *node =
        after ? g_tree_upper_bound(index->by_age, after) : g_tree_node_first(index->by_age);
    for (; node && list->len < most; node = g_tree_node_next(node)) {
        const rn_override *override = g_tree_node_key(node);
        g_ptr_array_add(list, g_memdup2(override, override->size));
    }
    pthread_mutex_unlock(&index->lock);
    return list;
}
