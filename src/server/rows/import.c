#include "server/rows/import.h"

/* As JSON, with every byte escaped, a batch is still within the largest body of a request. */
#define BATCH_BYTES (128 * 1024)

typedef struct batch {
    ration_row_change rows[RATION_MAX_ROW_PAGE];
    ration_attribute columns[RATION_MAX_ROW_PAGE][RATION_MAX_COLUMNS];
    unsigned lines[RATION_MAX_ROW_PAGE];
    size_t count;
} batch;

/* What is kept of each key, in place of a pointer. */
typedef union sighting {
    struct {
        uint32_t line, content;
    };
    void *pointer;
} sighting;

/* After a problem the batch has the rows before it. */
static char *fill(rn_sheet *sheet, batch *next, GStringChunk *texts)
{
    size_t size = 0;
    g_string_chunk_clear(texts);
    for (next->count = 0; next->count < RATION_MAX_ROW_PAGE && size < BATCH_BYTES; next->count++) {
        ration_row_change *row = &next->rows[next->count];
        char *problem = rn_sheet_next(sheet, row, next->columns[next->count], texts);
        if (problem || !row->key.data)
            return problem;
        next->lines[next->count] = sheet->reader.line;
        size += row->key.size;
        for (size_t i = 0; i < row->column_count; i++)
            size += row->columns[i].name.size + row->columns[i].value.size + 1;
    }
    return NULL;
}

static uint32_t content_of(const ration_row_change *row)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < row->column_count; i++)
        hash = (hash * 31 + rn_text_hash(row->columns[i].name)) * 31 +
               rn_text_hash(row->columns[i].value);
    return hash;
}

static char *note_keys(row_import *import, const batch *checked, char **keys)
{
    for (size_t i = 0; i < checked->count; i++) {
        sighting seen = {{checked->lines[i], content_of(&checked->rows[i])}};
        sighting earlier = {.pointer = g_hash_table_lookup(import->keys, keys[i])};
        if (!earlier.pointer)
            g_hash_table_insert(import->keys, g_string_chunk_insert(import->key_texts, keys[i]),
                                seen.pointer);
        else if (earlier.content != seen.content)
            return rn_sheet_complain(
                import->sheet, seen.line,
                "the key is the same as on line %u, with other values; keep one", earlier.line);
    }
    return NULL;
}

static char *send_batch(row_import *import, const batch *next, bool is_trial)
{
    ration_row_report report = {.refused = next->count}, *total = &import->total;
    char *cause = import->sink(import->context, next->rows, next->count, is_trial, &report);
    g_auto(GStrv) keys = (char **)report.keys;
    if (cause && report.refused < next->count) {
        g_autofree char *of_row = cause;
        return rn_sheet_complain(import->sheet, next->lines[report.refused], "%s", of_row);
    }
    if (cause)
        return cause;
    total->added += report.added;
    total->changed += report.changed;
    total->unchanged += report.unchanged;
    total->room = report.room;
    return is_trial ? note_keys(import, next, keys) : NULL;
}

static char *pass(row_import *import, bool is_trial)
{
    g_autofree batch *next = g_new(batch, 1);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(BATCH_BYTES);
    import->total = (ration_row_report){0};
    rn_sheet_rewind(import->sheet);
    for (;;) {
        g_autofree char *unreadable = fill(import->sheet, next, texts);
        char *refusal = next->count ? send_batch(import, next, is_trial) : NULL;
        if (refusal || unreadable || !next->count)
            return refusal ? refusal : g_steal_pointer(&unreadable);
    }
}

char *import_check(row_import *import)
{
    rn_text_hash_seed();
    import->keys = g_hash_table_new(g_str_hash, g_str_equal);
    import->key_texts = g_string_chunk_new(BATCH_BYTES);
    char *problem = pass(import, true);
    if (problem || import->total.added <= import->total.room)
        return problem;
    return rn_sheet_complain(import->sheet, 0, "it has %zu new rows, and there is room for %zu",
                             import->total.added, import->total.room);
}

char *import_write(row_import *import)
{
    return pass(import, false);
}

void import_clear(row_import *import)
{
    g_clear_pointer(&import->keys, g_hash_table_destroy);
    g_clear_pointer(&import->key_texts, g_string_chunk_free);
}
