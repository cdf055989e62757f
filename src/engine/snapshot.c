/* A GVariant of the number of the format, and what that holds. Format 1 has the hash key, the time,
 * the clock, each counter with its keys as the state file records them, and each record with its
 * collection. The tables go as a few large records, which a version without tables passes over. */
#include "engine/snapshot.h"

#include "engine/restoring.h"
#include "engine/tables/luggage.h"
#include "store/journal/restore.h"

#define FORMAT 1
#define COUNTER_TYPE "(tssbaay)"
#define RECORD_TYPE "(sssx)"
#define CLOCK_TYPE "(xxxxb)"
#define SNAPSHOT_TYPE "(ayx" CLOCK_TYPE "a" COUNTER_TYPE "a" RECORD_TYPE ")"

static const char *const collections[] = {RN_OVERRIDES_COLLECTION};

static GVariant *bytes_value(const void *bytes, size_t size)
{
    return g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, bytes, size, 1);
}

static void add_counter(GVariantBuilder *list, const rn_counter *counter, int64_t now_us)
{
    GVariantBuilder segments;
    g_variant_builder_init(&segments, G_VARIANT_TYPE("aay"));
    g_autoptr(GByteArray) keys = g_byte_array_new();
    uint64_t from = 0;
    do {
        from = rn_record_segment(counter->table, from, now_us, g_byte_array_set_size(keys, 0));
        if (keys->len)
            g_variant_builder_add_value(&segments, bytes_value(keys->data, keys->len));
    } while (from);
    g_variant_builder_add(list, COUNTER_TYPE, counter->id, counter->name, counter->algorithm->name,
                          counter->is_direct, &segments);
}

static void add_records(GVariantBuilder *list, rn_records *records, const char *collection,
                        int64_t now_us)
{
    g_auto(rn_record_page) page = {.has_more = true};
    g_autofree char *error = NULL;
    while (page.has_more &&
           records->changes(records, collection, now_us, &page, &error) == RATION_OK) {
        for (guint i = 0; i < page.records->len; i++) {
            const rn_record *record = page.records->pdata[i];
            if (record->text)
                g_variant_builder_add(list, RECORD_TYPE, collection, record->id, record->text,
                                      record->expires_us);
        }
    }
}

static void add_table_piece(void *list, const char *id, const char *text)
{
    g_variant_builder_add(list, RECORD_TYPE, RN_TABLES_COLLECTION, id, text, RN_RECORD_FOREVER);
}

static GVariant *clock_value(const rn_clock *clock)
{
    rn_jump jump = rn_last_jump(&clock->jumps);
    return g_variant_new(CLOCK_TYPE, (int64_t)clock->offset_ns, jump.at, jump.skew,
                         jump.earlier_skew, (gboolean)clock->jumps.moves_windows);
}

/* The earlier engine's time goes on, whatever the wall clock did while that ran. */
static void resume_clock(rn_clock *clock, GVariant *value, int64_t taken_us)
{
    int64_t offset_ns;
    rn_jump jump;
    gboolean moves_windows;
    g_variant_get(value, CLOCK_TYPE, &offset_ns, &jump.at, &jump.skew, &jump.earlier_skew,
                  &moves_windows);
    int64_t behind_ns = taken_us * 1000 - rn_clock_now_ns(clock);
    rn_clock_resume(clock, MAX(offset_ns - clock->offset_ns, behind_ns), jump, moves_windows);
}

void *rn_snapshot_take(ration_engine *engine, const GPtrArray *counters, size_t *size)
{
    int64_t now_us = rn_engine_now_us(engine);
    GVariantBuilder uses, records;
    g_variant_builder_init(&uses, G_VARIANT_TYPE("a" COUNTER_TYPE));
    for (guint i = 0; i < counters->len; i++)
        add_counter(&uses, counters->pdata[i], now_us);
    g_variant_builder_init(&records, G_VARIANT_TYPE("a" RECORD_TYPE));
    for (size_t i = 0; i < G_N_ELEMENTS(collections); i++)
        add_records(&records, engine->stores[RN_LOCAL]->records, collections[i], now_us);
    rn_tables_pack(&engine->tables, add_table_piece, &records);
    const rn_memory *memory = engine->memory;
    g_autoptr(GVariant) snapshot = g_variant_ref_sink(
        g_variant_new("(uv)", FORMAT,
                      g_variant_new("(@ayx@" CLOCK_TYPE "a" COUNTER_TYPE "a" RECORD_TYPE ")",
                                    bytes_value(memory->hash_key, sizeof memory->hash_key), now_us,
                                    clock_value(&engine->clock), &uses, &records)));
    *size = g_variant_get_size(snapshot);
    void *bytes = g_malloc(*size);
    g_variant_store(snapshot, bytes);
    return bytes;
}

static ration_status restore_counter(ration_engine *engine, GVariant *value, int64_t taken_us)
{
    rn_saved_counter saved = {0};
    gboolean is_direct;
    g_autoptr(GVariant) segments = NULL;
    g_variant_get(value, "(t&s&sb@aay)", &saved.id, &saved.name, &saved.algorithm, &is_direct,
                  &segments);
    saved.direct = is_direct;
    size_t count = g_variant_n_children(segments);
    rn_table *table = count ? rn_restore_table(engine, &saved) : NULL;
    ration_status status = count && !table ? RATION_ERROR_STORE : RATION_OK;
    for (size_t i = 0; i < count && status == RATION_OK; i++) {
        g_autoptr(GVariant) keys = g_variant_get_child_value(segments, i);
        status = rn_restore(table, g_variant_get_data(keys), g_variant_get_size(keys), taken_us);
    }
    return status;
}

static ration_status restore_uses(ration_engine *engine, GVariant *uses, int64_t taken_us)
{
    ration_status status = RATION_OK;
    size_t cap_bytes = engine->memory->pool.cap_bytes;
    for (size_t i = 0; i < g_variant_n_children(uses) && status == RATION_OK; i++) {
        g_autoptr(GVariant) counter = g_variant_get_child_value(uses, i);
        status = restore_counter(engine, counter, taken_us);
    }
    engine->memory->pool.cap_bytes = cap_bytes;
    return status;
}

static bool refuse(char **error, const char *complaint)
{
    *error = g_strconcat("the snapshot ", complaint, NULL);
    return false;
}

static bool restore_records(ration_engine *engine, GVariant *list, int64_t taken_us, char **error)
{
    rn_records *records = engine->stores[RN_LOCAL]->records;
    for (size_t i = 0; i < g_variant_n_children(list); i++) {
        const char *collection;
        rn_record record;
        g_variant_get_child(list, i, "(&s&s&sx)", &collection, &record.id, &record.text,
                            &record.expires_us);
        if (strcmp(collection, RN_TABLES_COLLECTION) == 0) {
            if (!rn_tables_unpack(&engine->tables, record.id, record.text))
                return refuse(error, "is damaged");
        } else if (records->put(records, collection, &record, taken_us, error) != RATION_OK) {
            return false;
        }
    }
    return true;
}

bool rn_snapshot_restore(ration_engine *engine, ration_text snapshot, char **error)
{
    g_autoptr(GVariant) typed = g_variant_ref_sink(g_variant_new_from_data(
        G_VARIANT_TYPE("(uv)"), snapshot.data, snapshot.size, FALSE, NULL, NULL));
    uint32_t format;
    g_autoptr(GVariant) value = NULL;
    g_variant_get(typed, "(uv)", &format, &value);
    if (format > FORMAT) {
        *error = g_strdup_printf("the snapshot has format %u, from a later version", format);
        return false;
    }
    if (format != FORMAT || !g_variant_is_of_type(value, G_VARIANT_TYPE(SNAPSHOT_TYPE)))
        return refuse(error, "is damaged");
    g_autoptr(GVariant) hash_key = NULL;
    g_autoptr(GVariant) clock = NULL;
    g_autoptr(GVariant) uses = NULL;
    g_autoptr(GVariant) records = NULL;
    int64_t taken_us;
    g_variant_get(value, "(@ayx@*@*@*)", &hash_key, &taken_us, &clock, &uses, &records);
    if (g_variant_get_size(hash_key) != sizeof engine->memory->hash_key || taken_us < 0 ||
        taken_us > RN_LATEST_NS / 1000)
        return refuse(error, "is damaged");
    g_variant_store(hash_key, engine->memory->hash_key);
    if (!engine->clock.injected.now_ns)
        resume_clock(&engine->clock, clock, taken_us);
    ration_status status = restore_uses(engine, uses, taken_us);
    if (status != RATION_OK)
        return refuse(error, status == RATION_ERROR_MEMORY
                                 ? "holds more than fits in this machine's memory"
                                 : "is damaged, or from a later version");
    return restore_records(engine, records, taken_us, error);
}
