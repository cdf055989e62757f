#include "server/rows/preload.h"

#include "server/rows/import.h"
#include "util/text/append.h"

#include <stdio.h>

typedef struct destination {
    ration_engine *engine;
    const char *table;
    ration_status status;
} destination;

static char *send_to_engine(void *context, const ration_row_change *changes, size_t count,
                            bool is_trial, ration_row_report *report)
{
    destination *to = context;
    ration_row_report *given;
    char *error;
    to->status = (is_trial ? ration_engine_check_rows : ration_engine_change_rows)(
        to->engine, to->table, changes, count, &given, &error);
    *report = *given;
    report->keys = is_trial ? (const char *const *)g_strdupv((char **)given->keys) : NULL;
    ration_row_report_free(given);
    return error;
}

static char *load(destination *to, const ration_table *table, rn_sheet *sheet, bool is_trial,
                  ration_row_report *total)
{
    g_auto(row_import) import = {sheet, send_to_engine, .context = to};
    char *problem = rn_sheet_read_header(sheet, table);
    problem = problem ? problem : import_check(&import);
    problem = problem || is_trial ? problem : import_write(&import);
    *total = import.total;
    return problem;
}

ration_status preload_sheet(ration_engine *engine, const char *table, rn_sheet *sheet,
                            bool is_trial, ration_row_report *total, char **problem)
{
    ration_table_list *list;
    destination to = {engine, table, ration_engine_list_tables(engine, &list, problem)};
    if (to.status != RATION_OK)
        return to.status;
    g_autoptr(GString) names = g_string_new(NULL);
    const ration_table *found = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const ration_table *each = list->tables[i];
        if (each->by)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", each->name);
        found = each->by && strcmp(each->name, table) == 0 ? each : found;
    }
    *problem = found ? load(&to, found, sheet, is_trial, total)
                     : g_strdup_printf("the policy reads no table %s; it reads %s",
                                       rn_quote(ration_text_of(table)).text,
                                       names->len ? names->str : "none");
    ration_table_list_free(list);
    return *problem && to.status == RATION_OK ? RATION_ERROR_REQUEST : to.status;
}

char *preload_table(ration_engine *engine, const char *table, const char *path, GPtrArray *notes)
{
    g_auto(rn_sheet) sheet = {0};
    ration_row_report total;
    char *problem = rn_sheet_load(&sheet, path);
    if (!problem && preload_sheet(engine, table, &sheet, false, &total, &problem) == RATION_OK &&
        notes)
        g_ptr_array_extend_and_steal(notes, g_steal_pointer(&sheet.notes));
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
