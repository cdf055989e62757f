/* An ordinary change is always taken: the store has put those in order. Versions are compared only
 * for a record that some node has put back, or that was found after a loss. Each node that knows
 * better then writes its version over exactly the one that it saw, so the best that any knows ends
 * up there.
 */
#include "engine/replica/merge.h"

/* A debt is a record with the older text that the store has, or with none. */
static void owe(rn_merge *merge, const char *id, const char *replaced)
{
    ration_text text = replaced ? ration_text_of(replaced) : (ration_text){0};
    g_queue_push_tail(&merge->owed, rn_record_new(ration_text_of(id), text, 0));
}

void rn_merge_destroy(rn_merge *merge)
{
    g_queue_clear_full(&merge->owed, g_free);
}

static bool knows_better(const rn_merge *merge, const rn_record *stored)
{
    rn_known known;
    int64_t version;
    if (!stored->text || !merge->type->know(merge->copy, stored->id, &known) ||
        !merge->type->read_version(merge->copy, stored->text, &version))
        return false;
    return known.version == version ? known.is_removal && !stored->is_removal
                                    : known.version > version;
}

static bool take_record(rn_merge *merge, const rn_record *record)
{
    bool may_be_stale = record->is_put_back || merge->has_lost;
    if (may_be_stale && merge->type->recall)
        merge->type->recall(merge->copy, record);
    if (!may_be_stale || !knows_better(merge, record))
        return merge->type->take(merge->copy, record);
    owe(merge, record->id, record->text);
    return true;
}

static void start_mending(rn_merge *merge, rn_mending what)
{
    merge->mending = what;
    merge->mended = (rn_copy_place){0};
}

static void begin_load(rn_merge *merge, bool has_lost)
{
    merge->is_loading = true;
    merge->has_lost |= has_lost || rn_merge_owes(merge);
    g_queue_clear_full(&merge->owed, g_free);
    start_mending(merge, RN_MENDING_NOTHING);
    merge->type->begin_load(merge->copy);
}

static void drop_unloaded(const rn_merge *merge)
{
    rn_copy_place place = {0};
    for (bool has_more = true; has_more;) {
        g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
        has_more = merge->type->list_unloaded(merge->copy, false, &place, ids);
        for (guint i = 0; i < ids->len; i++)
            merge->type->take(merge->copy, &(rn_record){.id = ids->pdata[i]});
    }
}

static void end_load(rn_merge *merge)
{
    if (merge->has_lost || merge->owed.length)
        start_mending(merge, RN_MENDING_REMOVALS);
    else
        drop_unloaded(merge);
    merge->is_loading = merge->has_lost = false;
}

/* Until something is owed, or nothing is left to look through. */
static void find_debts(rn_merge *merge)
{
    while (merge->mending && !merge->owed.length) {
        g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
        bool lists_removals = merge->mending == RN_MENDING_REMOVALS;
        if (!merge->type->list_unloaded(merge->copy, lists_removals, &merge->mended, ids))
            start_mending(merge, lists_removals ? RN_MENDING_RECORDS : RN_MENDING_NOTHING);
        for (guint i = 0; i < ids->len; i++)
            owe(merge, ids->pdata[i], NULL);
    }
}

bool rn_merge_page(rn_merge *merge, const rn_record_page *page)
{
    bool is_sound = true;
    if (page->starts_over)
        begin_load(merge, page->has_lost);
    for (guint i = 0; i < page->records->len; i++)
        is_sound &= take_record(merge, page->records->pdata[i]);
    if (merge->is_loading && !page->has_more)
        end_load(merge);
    find_debts(merge);
    return is_sound;
}

/* NULL if the record has come since, or is no longer known. */
static rn_record *payment_of(const rn_merge *merge, const rn_record *debt)
{
    rn_known known;
    if (!merge->type->know(merge->copy, debt->id, &known) || (!debt->text && known.is_loaded))
        return NULL;
    rn_record *record = merge->type->write(merge->copy, debt->id);
    if (record) {
        record->is_put_back = true;
        record->is_removal = known.is_removal;
    }
    return record;
}

ration_status rn_merge_put_back(rn_merge *merge, rn_records *records, size_t *count, char **error)
{
    rn_put_back each[RN_PUT_BACK_AT_ONCE];
    g_autoptr(GPtrArray) payments = g_ptr_array_new_with_free_func(g_free);
    size_t seen = 0;
    *count = 0;
    for (GList *link = merge->owed.head; link && seen < RN_PUT_BACK_AT_ONCE; link = link->next) {
        const rn_record *debt = link->data;
        rn_record *payment = payment_of(merge, debt);
        seen++;
        if (!payment)
            continue;
        g_ptr_array_add(payments, payment);
        each[(*count)++] = (rn_put_back){*payment, debt->text};
    }
    ration_status status =
        *count ? records->put_back(records, merge->type->collection, each, *count, 0, error)
               : RATION_OK;
    for (; status == RATION_OK && seen > 0; seen--)
        g_free(g_queue_pop_head(&merge->owed));
    find_debts(merge);
    return status;
}
