/* An ordinary change is always taken: the store has put those in order. Versions are compared only
 * for a record that some node has put back, or that was found after a loss. Each node that knows
 * better then writes its version over exactly the one that it saw, so the best that any knows ends
 * up there.
 */
#include "engine/overrides/merge.h"

typedef struct debt {
    rn_override_id id;
    char *replaced; /* the older text that the store has, or NULL */
} debt;

static void free_debt(void *owed)
{
    g_free(((debt *)owed)->replaced);
    g_free(owed);
}

static void owe(rn_merge *merge, const rn_override_id *id, const char *replaced)
{
    g_queue_push_tail(&merge->owed, g_memdup2(&(debt){*id, g_strdup(replaced)}, sizeof(debt)));
}

void rn_merge_init(rn_merge *merge, rn_override_index *index, bool is_shared)
{
    *merge = (rn_merge){index, .removed = is_shared ? g_new(rn_override_index, 1) : NULL};
    if (is_shared)
        rn_override_index_init(merge->removed);
}

void rn_merge_destroy(rn_merge *merge)
{
    g_queue_clear_full(&merge->owed, free_debt);
    if (merge->removed)
        rn_override_index_destroy(merge->removed);
    g_free(merge->removed);
}

/* Takes over `ended`. */
static void note_removal(rn_merge *merge, rn_override *ended, int64_t now_us)
{
    g_autofree rn_override *known = rn_override_copy(merge->removed, &ended->id, now_us);
    if (known) {
        ended->effect.created_us = MAX(ended->effect.created_us, known->effect.created_us);
        ended->effect.expires_us = MAX(ended->effect.expires_us, known->effect.expires_us);
    }
    if (known || rn_override_count(merge->removed, now_us) < RATION_MAX_OVERRIDES)
        rn_override_index_set(merge->removed, &ended->id, ended);
    else
        g_free(ended);
}

void rn_merge_removal(rn_merge *merge, const rn_override *removed, int64_t now_us)
{
    if (merge->removed)
        note_removal(merge, g_memdup2(removed, removed->size), now_us);
}

/* Whether `old` could come back once `next`, which replaces it, has expired. */
static bool outlasts(const rn_override *old, const rn_override *next)
{
    return old->effect.created_us < next->effect.created_us &&
           old->effect.expires_us > next->effect.expires_us;
}

void rn_merge_change(rn_merge *merge, const rn_override_id *id, rn_override *override,
                     int64_t now_us)
{
    if (merge->removed) {
        g_autofree rn_override *old = rn_override_copy(merge->index, id, now_us);
        g_autofree rn_override *ended = rn_override_copy(merge->removed, id, now_us);
        if (ended && override && !outlasts(ended, override))
            rn_override_index_set(merge->removed, id, NULL);
        if (old && (!override || outlasts(old, override)))
            note_removal(merge, g_steal_pointer(&old), now_us);
    }
    rn_override_index_set(merge->index, id, override);
}

/* A copy of the latest version that is known of an id, and the index that has it. Or NULL. */
static rn_override *latest(rn_merge *merge, const rn_override_id *id, int64_t now_us,
                           rn_override_index **place)
{
    rn_override *found = rn_override_copy(*place = merge->index, id, now_us);
    return found ? found : rn_override_copy(*place = merge->removed, id, now_us);
}

static bool knows_better(rn_merge *merge, const rn_override *stored, bool is_removal,
                         int64_t now_us)
{
    rn_override_index *place;
    g_autofree rn_override *known = latest(merge, &stored->id, now_us, &place);
    if (known && known->effect.created_us == stored->effect.created_us)
        return place == merge->removed && !is_removal;
    return known && known->effect.created_us > stored->effect.created_us;
}

static bool take_record(rn_merge *merge, const rn_record *record, int64_t now_us)
{
    rn_override *stored = record->text ? rn_override_read(record->text) : NULL;
    rn_override_id id;
    if (!stored) {
        if (rn_override_id_read(ration_text_of(record->id), &id))
            rn_merge_change(merge, &id, NULL, now_us);
        return !record->text;
    }
    id = stored->id;
    rn_override_shift(stored, -merge->lead_us);
    if ((record->is_put_back || merge->has_lost) &&
        knows_better(merge, stored, record->is_removal, now_us)) {
        owe(merge, &id, record->text);
        g_free(stored);
    } else if (record->is_removal) {
        rn_merge_change(merge, &id, NULL, now_us);
        note_removal(merge, stored, now_us);
    } else {
        rn_merge_change(merge, &id, stored, now_us);
    }
    return true;
}

static void begin_load(rn_merge *merge, bool has_lost)
{
    merge->is_loading = true;
    merge->has_lost |= has_lost || merge->owed.length;
    g_queue_clear_full(&merge->owed, free_debt);
    rn_override_index_begin_load(merge->index);
    if (merge->removed)
        rn_override_index_begin_load(merge->removed);
}

static void owe_all_missing(rn_merge *merge, rn_override_index *index)
{
    g_autoptr(GArray) ids = rn_override_index_not_loaded(index);
    for (guint i = 0; i < ids->len; i++)
        owe(merge, &g_array_index(ids, rn_override_id, i), NULL);
}

/* Removals go first, as they keep out what other nodes put back wrongly. */
static void end_load(rn_merge *merge, int64_t now_us)
{
    if (merge->has_lost || merge->owed.length) {
        owe_all_missing(merge, merge->removed);
        owe_all_missing(merge, merge->index);
    } else {
        g_autoptr(GArray) gone = rn_override_index_not_loaded(merge->index);
        for (guint i = 0; i < gone->len; i++)
            rn_merge_change(merge, &g_array_index(gone, rn_override_id, i), NULL, now_us);
    }
    merge->is_loading = merge->has_lost = false;
}

bool rn_merge_page(rn_merge *merge, const rn_record_page *page, int64_t now_us)
{
    bool is_sound = true;
    if (page->starts_over)
        begin_load(merge, page->has_lost);
    for (guint i = 0; i < page->records->len; i++)
        is_sound &= take_record(merge, page->records->pdata[i], now_us);
    if (merge->is_loading && !page->has_more)
        end_load(merge, now_us);
    if (merge->removed)
        rn_override_index_tidy(merge->removed, now_us);
    return is_sound;
}

ration_status rn_merge_put_back(rn_merge *merge, rn_records *records, const char *collection,
                                int64_t now_us, size_t *count, char **error)
{
    rn_put_back each[RN_PUT_BACK_AT_ONCE];
    rn_override_id_text ids[RN_PUT_BACK_AT_ONCE];
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    size_t seen = 0;
    *count = 0;
    for (GList *link = merge->owed.head; link && seen < RN_PUT_BACK_AT_ONCE; link = link->next) {
        const debt *owed = link->data;
        rn_override_index *place;
        g_autofree rn_override *known = latest(merge, &owed->id, now_us, &place);
        seen++;
        if (!known || (!owed->replaced && known->load == place->load)) /* it has come since */
            continue;
        ids[*count] = rn_override_id_write(&owed->id);
        int64_t expires_us = known->effect.expires_us;
        rn_override_shift(known, merge->lead_us);
        g_ptr_array_add(texts, rn_override_write(known));
        each[*count] = (rn_put_back){
            {ids[*count].text, texts->pdata[*count], expires_us, true, place == merge->removed},
            owed->replaced};
        ++*count;
    }
    ration_status status =
        *count ? records->put_back(records, collection, each, *count, now_us, error) : RATION_OK;
    for (; status == RATION_OK && seen > 0; seen--)
        free_debt(g_queue_pop_head(&merge->owed));
    return status;
}
