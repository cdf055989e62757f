/* A removal must outlast any copy of its override that a snapshot or a cut-off node brings back,
 * which may be for years. To keep each would take ever more memory, so only the latest are kept by
 * id. The others go by age: this node has followed the store since before an override that it has
 * forgotten, so one as old that it does not hold is one that was removed. */
#include "engine/overrides/versions.h"

/* Few are kept for long, as each can hold on to a page of the heap that would else be free. The
 * recent ones are for a node that is only a moment behind when the store is lost. */
#define REMOVALS_KEPT 200
#define RECENT_REMOVALS_KEPT 1000
#define RECENT_US (60 * RN_SECOND_US)
#define FORGOTTEN_PER_TIDY 2048

typedef struct removal {
    rn_override_id id;
    int64_t created_us, removed_us;
} removal;

static int64_t now_us_of(const rn_override_versions *versions)
{
    return versions->removed ? rn_clock_now_ns(versions->clock) / 1000 : 0;
}

void rn_override_versions_init(rn_override_versions *versions, rn_override_index *index,
                               const rn_records *records, rn_clock *clock)
{
    *versions = (rn_override_versions){.index = index, .records = records, .clock = clock};
    if (!records->is_shared)
        return;
    versions->removed = g_new(rn_override_index, 1);
    rn_override_index_init(versions->removed);
    versions->first_forgotten_us = INT64_MAX;
    versions->last_forgotten_us = INT64_MIN;
    versions->started_us = now_us_of(versions);
}

void rn_override_versions_destroy(rn_override_versions *versions)
{
    if (versions->removed)
        rn_override_index_destroy(versions->removed);
    g_free(versions->removed);
    g_queue_clear_full(&versions->removals, g_free);
}

/* How far the times in the store are ahead of this node's. In a shared store they are by its own
 * clock, which is the one that all nodes can agree on. Less than a second is left alone, so that
 * nodes whose clocks are right show the same times. */
static int64_t find_lead_us(rn_override_versions *versions)
{
    int64_t offset_us = versions->records->clock_offset_us;
    if (versions->clock->injected.now_ns || !offset_us)
        return versions->lead_us;
    int64_t lead_us = g_get_monotonic_time() + offset_us - rn_clock_now_ns(versions->clock) / 1000;
    if (ABS(lead_us - versions->lead_us) >= RN_SECOND_US)
        versions->lead_us = ABS(lead_us) < RN_SECOND_US ? 0 : lead_us;
    return versions->lead_us;
}

rn_override *rn_override_read_stored(rn_override_versions *versions, const char *text)
{
    rn_override *override = rn_override_read(text);
    if (override)
        rn_override_shift(override, -find_lead_us(versions));
    return override;
}

char *rn_override_write_stored(rn_override_versions *versions, const rn_override *override)
{
    g_autofree rn_override *stored = g_memdup2(override, override->size);
    rn_override_shift(stored, find_lead_us(versions));
    return rn_override_write(stored);
}

/* Takes over `ended`. */
static void note_removal(rn_override_versions *versions, rn_override *ended, int64_t now_us)
{
    g_autofree rn_override *known = rn_override_copy(versions->removed, &ended->id, now_us);
    if (known) {
        ended->effect.created_us = MAX(ended->effect.created_us, known->effect.created_us);
        ended->effect.expires_us = MAX(ended->effect.expires_us, known->effect.expires_us);
    }
    if (!known && versions->removals.length >= RATION_MAX_OVERRIDES) {
        g_free(ended);
        return;
    }
    removal latest = {ended->id, ended->effect.created_us, now_us};
    if (!known || known->effect.created_us != latest.created_us)
        g_queue_push_tail(&versions->removals, g_memdup2(&latest, sizeof latest));
    rn_override_index_set(versions->removed, &ended->id, ended);
}

void rn_override_note_removal(rn_override_versions *versions, const rn_override *removed)
{
    if (versions->removed)
        note_removal(versions, g_memdup2(removed, removed->size), now_us_of(versions));
}

/* Whether `old` could come back once `next`, which replaces it, has expired. */
static bool outlasts(const rn_override *old, const rn_override *next)
{
    return old->effect.created_us < next->effect.created_us &&
           old->effect.expires_us > next->effect.expires_us;
}

void rn_override_change(rn_override_versions *versions, const rn_override_id *id,
                        rn_override *override)
{
    if (versions->removed) {
        int64_t now_us = now_us_of(versions);
        g_autofree rn_override *old = rn_override_copy(versions->index, id, now_us);
        g_autofree rn_override *ended = rn_override_copy(versions->removed, id, now_us);
        if (ended && override && !outlasts(ended, override))
            rn_override_index_set(versions->removed, id, NULL);
        if (old && (!override || outlasts(old, override)))
            note_removal(versions, g_steal_pointer(&old), now_us);
    }
    rn_override_index_set(versions->index, id, override);
}

static bool take(void *versions, const rn_record *record)
{
    rn_override *stored = record->text ? rn_override_read_stored(versions, record->text) : NULL;
    rn_override_id id;
    if (!stored) {
        if (rn_override_id_read(ration_text_of(record->id), &id))
            rn_override_change(versions, &id, NULL);
        return !record->text;
    }
    id = stored->id;
    rn_override_change(versions, &id, record->is_removal ? NULL : stored);
    if (record->is_removal)
        note_removal(versions, stored, now_us_of(versions));
    return true;
}

/* A copy of the latest version that is known of an id, and the index that has it. Or NULL. */
static rn_override *latest(rn_override_versions *versions, const char *id_text,
                           rn_override_index **place)
{
    rn_override_id id;
    if (!rn_override_id_read(ration_text_of(id_text), &id))
        return NULL;
    int64_t now_us = now_us_of(versions);
    rn_override *found = rn_override_copy(*place = versions->index, &id, now_us);
    if (found || !versions->removed)
        return found;
    return rn_override_copy(*place = versions->removed, &id, now_us);
}

static bool know(void *copy, const char *id, rn_known *known)
{
    rn_override_versions *versions = copy;
    rn_override_index *place;
    g_autofree rn_override *found = latest(versions, id, &place);
    if (found)
        *known = (rn_known){found->effect.created_us, place != versions->index,
                            found->load == place->load};
    return found != NULL;
}

/* What another node puts back from before this one started, this one may never have seen. */
static void recall(void *copy, const rn_record *record)
{
    rn_override_versions *versions = copy;
    if (!record->text || record->is_removal || versions->last_forgotten_us == INT64_MIN)
        return;
    g_autofree rn_override *stored = rn_override_read_stored(versions, record->text);
    int64_t from_us = record->is_put_back ? versions->started_us
                                          : MIN(versions->started_us, versions->first_forgotten_us);
    rn_known known;
    if (stored && stored->effect.created_us >= from_us &&
        stored->effect.created_us <= versions->last_forgotten_us && !know(copy, record->id, &known))
        note_removal(versions, g_steal_pointer(&stored), now_us_of(versions));
}

static bool read_version(void *versions, const char *text, int64_t *version)
{
    g_autofree rn_override *stored = rn_override_read_stored(versions, text);
    if (stored)
        *version = stored->effect.created_us;
    return stored != NULL;
}

static rn_record *write_record(void *versions, const char *id)
{
    rn_override_index *place;
    g_autofree rn_override *found = latest(versions, id, &place);
    if (!found)
        return NULL;
    g_autofree char *text = rn_override_write_stored(versions, found);
    return rn_record_new(ration_text_of(id), ration_text_of(text),
                         found->effect.expires_us - now_us_of(versions));
}

static void begin_load(void *copy)
{
    rn_override_versions *versions = copy;
    rn_override_index_begin_load(versions->index);
    if (versions->removed)
        rn_override_index_begin_load(versions->removed);
}

static bool list_unloaded(void *copy, bool lists_removals, rn_copy_place *place G_GNUC_UNUSED,
                          GPtrArray *ids)
{
    rn_override_versions *versions = copy;
    g_autoptr(GArray) found =
        rn_override_index_not_loaded(lists_removals ? versions->removed : versions->index);
    for (guint i = 0; i < found->len; i++)
        g_ptr_array_add(
            ids, g_strdup(rn_override_id_write(&g_array_index(found, rn_override_id, i)).text));
    return false;
}

static bool has_too_many_removals(const rn_override_versions *versions, int64_t now_us)
{
    const GQueue *removals = &versions->removals;
    return removals->length > RECENT_REMOVALS_KEPT ||
           (removals->length > REMOVALS_KEPT &&
            ((const removal *)removals->head->data)->removed_us <= now_us - RECENT_US);
}

static void forget_oldest_removal(rn_override_versions *versions, int64_t now_us)
{
    g_autofree removal *oldest = g_queue_pop_head(&versions->removals);
    g_autofree rn_override *ended = rn_override_copy(versions->removed, &oldest->id, now_us);
    if (!ended || ended->effect.created_us != oldest->created_us)
        return;
    versions->first_forgotten_us = MIN(versions->first_forgotten_us, oldest->created_us);
    versions->last_forgotten_us = MAX(versions->last_forgotten_us, oldest->created_us);
    rn_override_index_set(versions->removed, &oldest->id, NULL);
}

/* Nothing is owed to the store now, so no removal that goes is about to be put back. */
static bool tidy(void *copy)
{
    rn_override_versions *versions = copy;
    if (!versions->removed)
        return false;
    int64_t now_us = now_us_of(versions);
    rn_override_index_tidy(versions->removed, now_us);
    for (int i = 0; i < FORGOTTEN_PER_TIDY && has_too_many_removals(versions, now_us); i++)
        forget_oldest_removal(versions, now_us);
    return has_too_many_removals(versions, now_us);
}

const rn_copy_type rn_override_copy_type = {.collection = RN_OVERRIDES_COLLECTION,
                                            .noun = "an override",
                                            .take = take,
                                            .recall = recall,
                                            .know = know,
                                            .read_version = read_version,
                                            .write = write_record,
                                            .begin_load = begin_load,
                                            .list_unloaded = list_unloaded,
                                            .tidy = tidy};
