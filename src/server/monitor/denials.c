#include "server/monitor/denials.h"

#include "server/monitor/probe.h"

typedef struct gathering {
    bool takes_unlogged;
    uint64_t secrecy;
    int64_t now_us;
    GHashTable *by_tag;
    GPtrArray *keys;
    uint64_t left_out;
} gathering;

static void free_key(void *data)
{
    denied_key *key = data;
    shared_name_release(key->identity.rule);
    g_array_unref(key->runs);
    g_free(key);
}

static void add(gathering *self, uint64_t tag, const recorded_key *recorded,
                const denied_request *request)
{
    denied_key *key = g_hash_table_lookup(self->by_tag, &tag);
    if (!key) {
        key = g_new(denied_key, 1);
        *key = (denied_key){.identity = recorded->identity,
                            .first_us = INT64_MAX,
                            .runs = g_array_new(FALSE, FALSE, sizeof(denial_run))};
        g_atomic_rc_box_acquire(key->identity.rule);
        g_hash_table_insert(self->by_tag, g_memdup2(&tag, sizeof tag), key);
        g_ptr_array_add(self->keys, key);
    }
    if (!key->runs->len || recorded->runs[0].last_us > key->last_us) {
        key->request = *request;
        key->last_us = recorded->runs[0].last_us;
    }
    for (size_t i = 0; i < RECORD_RUNS && recorded->runs[i].count; i++)
        g_array_append_val(key->runs, recorded->runs[i]);
    if (self->takes_unlogged || self->now_us - recorded->runs[0].last_us <= RECORD_QUIET_US) {
        key->count += self->takes_unlogged ? recorded->unlogged : recorded->count;
        key->first_us = MIN(key->first_us, recorded->first_us);
    }
}

/* A label from before an attribute became secret must not be shown. */
static void gather_set(gathering *self, monitor_probe *probe, size_t set)
{
    denial_record *record = &probe->record;
    recorded_key copies[RECORD_WAYS];
    denied_request requests[RECORD_WAYS];
    uint64_t tags[RECORD_WAYS];
    size_t count = 0;
    rn_lock(&probe->lock);
    for (size_t way = 0; way < RECORD_WAYS; way++) {
        recorded_key *key = record_settle(record, set, way);
        if (!key || (self->takes_unlogged && !key->unlogged))
            continue;
        if (key->secrecy != self->secrecy) {
            record_forget(record, set, way);
            continue;
        }
        tags[count] = record->tips[set][way].tag;
        requests[count] = record->requests[set][way];
        copies[count++] = *key;
        g_atomic_rc_box_acquire(key->identity.rule);
        if (self->takes_unlogged)
            key->unlogged = 0;
    }
    if (self->takes_unlogged) {
        self->left_out += record->unlogged;
        record->unlogged = 0;
    }
    rn_unlock(&probe->lock);
    for (size_t i = 0; i < count; i++) {
        add(self, tags[i], &copies[i], &requests[i]);
        shared_name_release(copies[i].identity.rule);
    }
}

static int last_ended_first(const void *left, const void *right)
{
    int64_t a = ((const denial_run *)left)->last_us;
    int64_t b = ((const denial_run *)right)->last_us;
    return (a < b) - (a > b);
}

/* What several threads saw of one run becomes one again. */
static void join_runs(GArray *runs)
{
    g_array_sort(runs, last_ended_first);
    for (guint i = 1; i < runs->len;) {
        denial_run *later = &g_array_index(runs, denial_run, i - 1);
        const denial_run *run = later + 1;
        if (run->reason != later->reason || later->first_us - run->last_us > RECORD_RUN_GAP_US) {
            i++;
            continue;
        }
        later->count += run->count;
        later->first_us = MIN(later->first_us, run->first_us);
        g_array_remove_index(runs, i);
    }
}

static int most_denied_first(const void *left, const void *right)
{
    const denied_key *a = *(denied_key *const *)left;
    const denied_key *b = *(denied_key *const *)right;
    if (a->count != b->count)
        return a->count < b->count ? 1 : -1;
    return last_ended_first(denied_key_run(a, 0), denied_key_run(b, 0));
}

static GPtrArray *gather(monitor *watching, gathering *self)
{
    ration_policy *policy = ration_engine_policy(watching->engine);
    self->secrecy = record_secrecy(policy);
    ration_policy_free(policy);
    self->now_us = ration_engine_now_ns(watching->engine) / 1000;
    self->by_tag = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    self->keys = g_ptr_array_new_with_free_func(free_key);
    for (guint i = 0; i < watching->probes->len; i++) {
        for (size_t set = 0; set < RECORD_SETS; set++)
            gather_set(self, watching->probes->pdata[i], set);
    }
    g_hash_table_destroy(self->by_tag);
    for (guint i = 0; i < self->keys->len; i++)
        join_runs(((denied_key *)self->keys->pdata[i])->runs);
    g_ptr_array_sort(self->keys, most_denied_first);
    return self->keys;
}

GPtrArray *denials_read(monitor *watching)
{
    return gather(watching, &(gathering){0});
}

GPtrArray *denials_take_unlogged(monitor *watching, uint64_t *left_out)
{
    gathering self = {.takes_unlogged = true};
    GPtrArray *keys = gather(watching, &self);
    *left_out = self.left_out;
    return keys;
}
