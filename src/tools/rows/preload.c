#include "tools/rows/preload.h"

#include "tools/rows/import.h"
#include "util/text/append.h"

#include <stdio.h>

typedef struct destination {
    ration_engine *engine;
    const char *table;
} destination;

static char *send_to_engine(void *context, const ration_row_change *changes, size_t count,
                            bool is_trial, ration_row_report *report)
{
    const destination *to = context;
    ration_row_report *given;
    char *error;
    (is_trial ? ration_engine_check_rows
              : ration_engine_change_rows)(to->engine, to->table, changes, count, &given, &error);
    *report = *given;
    report->keys = is_trial ? (const char *const *)g_strdupv((char **)given->keys) : NULL;
    ration_row_report_free(given);
    return error;
}

static char *load(ration_engine *engine, const ration_table *table, const char *path,
                  GPtrArray *notes)
{
    g_auto(row_sheet) sheet = {0};
    char *problem = sheet_open(&sheet, path, table);
    g_auto(row_import)
        import = {&sheet, send_to_engine, .context = &(destination){engine, table->name}};
    if (problem || (problem = import_check(&import)))
        return problem;
    problem = import_write(&import);
    if (notes)
        g_ptr_array_extend_and_steal(notes, g_steal_pointer(&sheet.notes));
    return problem;
}

char *preload_table(ration_engine *engine, const char *table, const char *path, GPtrArray *notes)
{
    ration_table_list *list;
    char *problem;
    if (ration_engine_list_tables(engine, &list, &problem) != RATION_OK)
        return problem;
    g_autoptr(GString) names = g_string_new(NULL);
    const ration_table *found = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const ration_table *each = list->tables[i];
        if (each->by)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", each->name);
        found = each->by && strcmp(each->name, table) == 0 ? each : found;
    }
    problem = found ? load(engine, found, path, notes)
                    : g_strdup_printf("the policy reads no table %s; it reads %s",
                                      rn_quote(ration_text_of(table)).text,
                                      names->len ? names->str : "none");
    ration_table_list_free(list);
    return problem;
}

char *preload_tables(ration_engine *engine, const char *const *flags)
{
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    char *problem = NULL;
    for (; flags && *flags && !problem; flags++) {
        g_auto(GStrv) pair = g_strsplit(*flags, "=", 2);
        problem = g_strv_length(pair) == 2
                      ? preload_table(engine, pair[0], pair[1], notes)
                      : g_strdup_printf("--table is %s; give NAME=FILE, like customers=plans.csv",
                                        rn_quote(ration_text_of(*flags)).text);
    }
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < notes->len; i++) {
        text_append_printable(g_string_truncate(line, 0), notes->pdata[i]);
        fprintf(stderr, "note: %s\n", line->str);
    }
    return problem;
}
