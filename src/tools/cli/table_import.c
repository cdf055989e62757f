#include "tools/cli/table_import.h"

#include "server/rows/import.h"
#include "tools/cli/admin_text.h"
#include "tools/cli/commands.h"
#include "tools/cli/report.h"
#include "util/figures/figures.h"

#define REMOVAL_BYTES ((size_t)128 * 1024) /* of keys in one request */

typedef struct leftovers {
    GHashTable *wanted; /* or NULL */
    GPtrArray *keys;
} leftovers;

static void note_leftover(void *context, const json_t *row)
{
    leftovers *self = context;
    if (!self->wanted || !g_hash_table_contains(self->wanted, text_at(row, "key")))
        g_ptr_array_add(self->keys, g_strdup(text_at(row, "key")));
}

/* Removes the rows whose keys are not wanted. Fails as table_client_send does. */
static char *remove_others(table_client *client, GHashTable *wanted, bool is_trial, size_t *removed)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    if (!table_client_visit(client, NULL, note_leftover, &(leftovers){wanted, keys}))
        return g_strdup("");
    *removed = is_trial ? keys->len : 0;
    ration_row_change changes[RATION_MAX_ROW_PAGE];
    for (guint next = 0; !is_trial && next < keys->len;) {
        size_t count = 0, size = 0;
        for (; next < keys->len && count < RATION_MAX_ROW_PAGE && size < REMOVAL_BYTES; count++) {
            changes[count] =
                (ration_row_change){ration_text_of(keys->pdata[next++]), .removes = true};
            size += changes[count].key.size;
        }
        ration_row_report report = {0};
        char *problem = table_client_send(client, changes, count, false, &report);
        if (problem)
            return problem;
        *removed += report.removed;
    }
    return NULL;
}

/* Takes `problem`. */
static int fail(char *problem, const char *outcome)
{
    if (*problem)
        print_safely(stderr, "ration table: %s", problem);
    fprintf(stderr, "%s\n", outcome);
    g_free(problem);
    return EXIT_USAGE;
}

static char *open_sheet(table_client *client, const char *path, rn_sheet *sheet)
{
    g_autoptr(json_t) reply = table_client_list_tables(client);
    if (!reply)
        return g_strdup("");
    const json_t *tables = json_object_get(reply, "tables"), *found = NULL;
    for (size_t i = 0; i < json_array_size(tables); i++) {
        if (strcmp(text_at(json_array_get(tables, i), "name"), client->name) == 0)
            found = json_array_get(tables, i);
    }
    const json_t *read = json_object_get(found, "columns");
    const char **columns = g_new0(const char *, json_array_size(read) + 1);
    for (size_t i = 0; i < json_array_size(read); i++)
        columns[i] = json_string_value(json_array_get(read, i));
    ration_table table = {.by = text_at(found, "by"), .columns = columns};
    char *problem = rn_sheet_load(sheet, path);
    problem = problem ? problem : rn_sheet_read_header(sheet, columns[0] ? &table : NULL);
    if (!problem && !columns[0])
        g_ptr_array_add(sheet->notes,
                        g_strdup_printf("the policy reads no table %s, so it has not checked these "
                                        "rows, and has not said whether their keys are secret",
                                        client->name));
    g_free(columns);
    return problem;
}

static void print_outcome(const table_client *client, const row_import *import, import_flags flags)
{
    const ration_row_report *total = &import->total;
    json_t *notes = json_array();
    for (guint i = 0; i < import->sheet->notes->len; i++) {
        json_array_append_new(notes, json_string(import->sheet->notes->pdata[i]));
        print_safely(stderr, "note: %s", (const char *)import->sheet->notes->pdata[i]);
    }
    g_autoptr(json_t) outcome =
        json_pack("{s:I, s:I, s:I, s:I, s:o}", "added", (json_int_t)total->added, "changed",
                  (json_int_t)total->changed, "unchanged", (json_int_t)total->unchanged, "removed",
                  (json_int_t)total->removed, "notes", notes);
    if (flags.json)
        report_json(g_steal_pointer(&outcome));
    else
        print_safely(stdout, "%s %s into %s: %s added, %s changed, %s unchanged, %s removed",
                     flags.is_trial ? "Would import" : "Imported",
                     figure_of(g_hash_table_size(import->keys), "row").text, client->name,
                     figure_count(total->added).text, figure_count(total->changed).text,
                     figure_count(total->unchanged).text, figure_count(total->removed).text);
}

int table_import(table_client *client, const char *path, import_flags flags)
{
    g_auto(rn_sheet) sheet = {0};
    g_auto(row_import) import = {&sheet, table_client_send, .context = client};
    char *problem = open_sheet(client, path, &sheet);
    problem = problem ? problem : import_check(&import);
    if (!problem && flags.replaces && !g_hash_table_size(import.keys))
        problem =
            rn_sheet_complain(&sheet, 0, "there are no rows; to empty the table, use remove --all");
    if (problem)
        return fail(problem, "Nothing was changed.");
    problem = flags.is_trial ? NULL : import_write(&import);
    if (!problem && flags.replaces)
        problem = remove_others(client, import.keys, flags.is_trial, &import.total.removed);
    if (problem)
        return fail(problem, flags.is_trial ? "Nothing was changed."
                                            : "The import stopped part of the way; run it again.");
    print_outcome(client, &import, flags);
    return EXIT_YES;
}

int table_remove_all(table_client *client, bool as_json)
{
    size_t removed = 0;
    char *problem = remove_others(client, NULL, false, &removed);
    if (problem)
        return fail(problem, "Some rows may be left.");
    if (as_json)
        report_json(json_pack("{s:I}", "removed", (json_int_t)removed));
    else
        print_safely(stdout, "Removed %s from %s", figure_of(removed, "row").text, client->name);
    return EXIT_YES;
}
