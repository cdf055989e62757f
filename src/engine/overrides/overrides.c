#include "engine/overrides/overrides.h"

void rn_overrides_init(rn_overrides *overrides)
{
    *overrides = (rn_overrides){.most = RATION_MAX_OVERRIDES};
    rn_override_index_init(&overrides->index);
    rn_direct_names_init(&overrides->direct_names);
    rn_replica_init(&overrides->replica, &rn_override_copy_type, &overrides->versions);
}

ration_status rn_overrides_open(rn_overrides *overrides, rn_records *records,
                                const ration_engine_options *options, char **error)
{
    overrides->records = records;
    rn_override_versions_init(&overrides->versions, &overrides->index, records, overrides->clock);
    rn_replica_attach(&overrides->replica, records, options);
    return rn_replica_start(&overrides->replica, INT64_MAX, error);
}

void rn_overrides_stop(rn_overrides *overrides)
{
    rn_replica_stop(&overrides->replica);
}

void rn_overrides_destroy(rn_overrides *overrides)
{
    rn_replica_destroy(&overrides->replica);
    rn_override_versions_destroy(&overrides->versions);
    rn_override_index_destroy(&overrides->index);
    rn_direct_names_destroy(&overrides->direct_names);
}

static void note_own_change(rn_overrides *overrides, const rn_override_id *id, rn_override *added)
{
    rn_override_change(&overrides->versions, id, added);
    rn_replica_note_change(&overrides->replica);
    const rn_merge *merge = &overrides->replica.merge;
    if (!merge->is_loading && !rn_merge_owes(merge))
        rn_override_copy_type.tidy(&overrides->versions);
}

ration_status rn_overrides_put(rn_overrides *overrides, const rn_override *override, int64_t now_us,
                               char **error)
{
    rn_override_id_text id = rn_override_id_write(&override->id);
    rn_records *records = overrides->records;
    ration_status status = RATION_ERROR_FULL;

    rn_replica_enter(&overrides->replica);
    g_autofree char *text = rn_override_write_stored(&overrides->versions, override);
    rn_record record = {id.text, text, .expires_us = override->effect.expires_us};
    g_autofree rn_override *old = rn_override_copy(&overrides->index, &override->id, now_us);
    if (old || rn_override_count(&overrides->index, now_us) < overrides->most)
        status = records->put(records, RN_OVERRIDES_COLLECTION, &record, now_us, error);
    else
        *error = g_strdup_printf("there are %zu overrides, which is the most; remove one first",
                                 overrides->most);
    if (status == RATION_OK)
        note_own_change(overrides, &override->id, g_memdup2(override, override->size));
    rn_replica_leave(&overrides->replica);
    return status;
}

/* One that another node has just set is in the store, and not yet in the index. */
static ration_status find_anywhere(rn_overrides *overrides, const rn_override_id *id,
                                   int64_t now_us, rn_override **found, char **error)
{
    rn_records *records = overrides->records;
    g_autofree rn_record *record = NULL;
    ration_status status = RATION_OK;
    *found = rn_override_copy(&overrides->index, id, now_us);
    if (!*found)
        status = records->get(records, RN_OVERRIDES_COLLECTION, rn_override_id_write(id).text,
                              now_us, &record, error);
    if (record)
        *found = rn_override_read_stored(&overrides->versions, record->text);
    return status == RATION_OK && !*found ? RATION_ERROR_NOT_FOUND : status;
}

/* A shared store that lacks the override may have just lost it, and other nodes would put it back.
 * It gets the removal in its place. */
static ration_status remove_stored(rn_overrides *overrides, const rn_override *override,
                                   int64_t now_us, char **error)
{
    rn_records *records = overrides->records;
    rn_override_id_text id = rn_override_id_write(&override->id);
    g_autofree rn_record *stored = NULL;
    if (records->is_shared) {
        ration_status status =
            records->get(records, RN_OVERRIDES_COLLECTION, id.text, now_us, &stored, error);
        if (status != RATION_OK)
            return status;
    }
    if (records->is_shared && !stored) {
        g_autofree char *text = rn_override_write_stored(&overrides->versions, override);
        rn_put_back removal = {.record = {id.text, text, override->effect.expires_us,
                                          .is_put_back = true, .is_removal = true}};
        return records->put_back(records, RN_OVERRIDES_COLLECTION, &removal, 1, now_us, error);
    }
    return records->remove(records, RN_OVERRIDES_COLLECTION, id.text, now_us, error);
}

ration_status rn_overrides_remove(rn_overrides *overrides, const rn_override_id *id, int64_t now_us,
                                  rn_override **removed, char **error)
{
    rn_replica_enter(&overrides->replica);
    ration_status status = find_anywhere(overrides, id, now_us, removed, error);
    if (status == RATION_OK)
        status = remove_stored(overrides, *removed, now_us, error);
    if (status == RATION_OK) {
        rn_override_note_removal(&overrides->versions, *removed);
        note_own_change(overrides, id, NULL);
    } else {
        g_clear_pointer(removed, g_free);
    }
    rn_replica_leave(&overrides->replica);
    return status;
}
