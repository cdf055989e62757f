#include "server/admin/tables_api.h"

#include "policy/tables.h"
#include "server/admin/row_order.h"
#include "server/rows/preload.h"
#include "util/text/append.h"

/* What the path names. The texts are the call's. */
typedef struct target {
    const char *table;
    ration_text key;
} target;

/* False after admin_refuse. */
static bool read_target(admin_call *call, target *named)
{
    ration_text rest = call->rest, name = text_cut(&rest, '/');
    named->table = g_string_chunk_insert_len(call->texts, name.data, (gssize)name.size);
    char *room = g_string_chunk_insert_len(call->texts, call->rest.data, (gssize)call->rest.size);
    if (text_percent_decode(rest, '+', &room, &named->key))
        return true;
    admin_refuse(call, STATUS_BAD_REQUEST,
                 "the key has a %% without two hex digits; percent-encode it, and a %% as %%25");
    return false;
}

static json_t *row_json(const ration_row *row)
{
    json_t *columns = json_object();
    for (size_t i = 0; i < row->column_count; i++)
        json_object_set_new(columns, row->columns[i].name.data,
                            json_string(row->columns[i].value.data));
    return json_pack("{s:s, s:o}", "key", row->key, "columns", columns);
}

/* A table that the policy does not read may be a misspelt one, and its keys may be secrets. */
static json_t *add_warning(const admin_call *call, const char *table, json_t *reply)
{
    ration_policy *policy = ration_engine_policy(call->admin->engine);
    if (!rn_policy_find_table(policy, table))
        json_object_set_new(
            reply, "warning",
            json_sprintf("the policy reads no table %s, so it has not checked these "
                         "rows, and has not said whether their keys are secret",
                         table));
    ration_policy_free(policy);
    return reply;
}

/* Logs it if there is a message, and frees the row. */
static json_t *answer_row(const admin_call *call, const char *message, const char *table,
                          ration_row *row)
{
    if (message) {
        ration_policy *policy = ration_engine_policy(call->admin->engine);
        const char *key = rn_policy_find_table(policy, table) ? row->key : NULL;
        call->admin->log(message, json_pack("{s:s, s:s*}", "table", table, "key", key));
        ration_policy_free(policy);
    }
    json_t *reply = row_json(row);
    ration_row_free(row);
    return reply;
}

typedef ration_status row_call(ration_engine *, const char *, ration_text, ration_row **, char **);

static json_t *call_on_row(admin_call *call, row_call *function, const char *message)
{
    target named;
    if (!read_target(call, &named))
        return NULL;
    ration_row *row;
    char *error;
    ration_status status = function(call->admin->engine, named.table, named.key, &row, &error);
    return status == RATION_OK ? answer_row(call, message, named.table, row)
                               : admin_fail(call, status, error);
}

static json_t *get_row(admin_call *call)
{
    return call_on_row(call, ration_engine_get_row, NULL);
}

static json_t *remove_row(admin_call *call)
{
    return call_on_row(call, ration_engine_remove_row, "row removed");
}

static json_t *set_row(admin_call *call)
{
    target named;
    g_auto(row_order) order = {0};
    if (!read_target(call, &named) || !row_order_read_one(call, named.key, &order))
        return NULL;
    ration_row *row;
    char *error;
    ration_status status =
        ration_engine_set_row(call->admin->engine, named.table, named.key, order.changes->columns,
                              order.changes->column_count, &row, &error);
    if (status != RATION_OK)
        return admin_fail(call, status, error);
    return add_warning(call, named.table, answer_row(call, "row set", named.table, row));
}

/* Logs them, if anything has changed. */
static json_t *counts_json(const admin_call *call, const char *table,
                           const ration_row_report *report, bool is_trial)
{
    json_t *reply =
        json_pack("{s:o, s:o, s:o, s:o}", "added", admin_count(report->added), "changed",
                  admin_count(report->changed), "unchanged", admin_count(report->unchanged),
                  "removed", admin_count(report->removed));
    if (!is_trial && (report->added || report->changed || report->removed)) {
        json_t *event = json_pack("{s:s}", "table", table);
        json_object_update(event, reply);
        call->admin->log("rows changed", event);
    }
    return reply;
}

static json_t *report_json(const admin_call *call, const char *table, const row_order *order,
                           const ration_row_report *report)
{
    json_t *reply = counts_json(call, table, report, order->is_trial);
    if (order->is_trial) {
        json_t *keys = json_array();
        for (size_t i = 0; i < order->count; i++)
            json_array_append_new(keys, json_string(report->keys[i]));
        json_object_set_new(reply, "room", admin_count(report->room));
        json_object_set_new(reply, "keys", keys);
    }
    return add_warning(call, table, reply);
}

static json_t *change_rows(admin_call *call)
{
    target named;
    g_auto(row_order) order = {0};
    if (!read_target(call, &named) || !row_order_read_many(call, &order))
        return NULL;
    ration_row_report *report;
    g_autofree char *error = NULL;
    ration_status status = (order.is_trial ? ration_engine_check_rows : ration_engine_change_rows)(
        call->admin->engine, named.table, order.changes, order.count, &report, &error);
    json_t *reply = status == RATION_OK ? report_json(call, named.table, &order, report)
                    : report->refused < order.count
                        ? admin_refuse_part(call, "row", report->refused, error)
                        : admin_fail(call, status, g_steal_pointer(&error));
    ration_row_report_free(report);
    return reply;
}

static json_t *import_csv(admin_call *call)
{
    target named;
    if (!read_target(call, &named))
        return NULL;
    bool is_trial = rn_text_is(call->query, "dry_run=true");
    if (call->query.size && !is_trial)
        return admin_refuse(call, STATUS_BAD_REQUEST, "CSV takes no query but dry_run=true");
    g_auto(rn_sheet) sheet = {0};
    ration_row_report total = {0};
    char *problem = rn_sheet_take(&sheet, "CSV", call->body);
    ration_status status = problem ? RATION_ERROR_REQUEST
                                   : preload_sheet(call->admin->engine, named.table, &sheet,
                                                   is_trial, &total, &problem);
    if (status != RATION_OK)
        return admin_fail(call, status, problem);
    json_t *reply = counts_json(call, named.table, &total, is_trial), *notes = json_array();
    for (guint i = 0; i < sheet.notes->len; i++)
        json_array_append_new(notes, json_string(sheet.notes->pdata[i]));
    json_object_set_new(reply, "notes", notes);
    return reply;
}

static json_t *list_rows(admin_call *call)
{
    target named;
    if (!read_target(call, &named))
        return NULL;
    const char *limit = admin_parameter(call, "limit");
    guint64 most = 0;
    if (limit && !g_ascii_string_to_unsigned(limit, 10, 1, RATION_MAX_ROW_PAGE, &most, NULL))
        return admin_refuse(call, STATUS_BAD_REQUEST, "the limit must be from 1 to %d",
                            RATION_MAX_ROW_PAGE);
    ration_row_query query = {admin_parameter(call, "cursor"), admin_parameter(call, "search"),
                              .limit = most};
    ration_row_page *page;
    char *error;
    ration_status status =
        ration_engine_list_rows(call->admin->engine, named.table, &query, &page, &error);
    if (status != RATION_OK)
        return admin_fail(call, status, error);
    json_t *rows = json_array();
    for (size_t i = 0; i < page->count; i++)
        json_array_append_new(rows, row_json(page->rows[i]));
    json_t *reply = json_pack("{s:o, s:o, s:s?}", "rows", rows, "total", admin_count(page->total),
                              "next", page->next);
    ration_row_page_free(page);
    return reply;
}

json_t *admin_list_tables(admin_call *call)
{
    ration_table_list *list;
    char *error;
    ration_status status = ration_engine_list_tables(call->admin->engine, &list, &error);
    if (status != RATION_OK)
        return admin_fail(call, status, error);
    json_t *tables = json_array();
    for (size_t i = 0; i < list->count; i++) {
        const ration_table *table = list->tables[i];
        json_t *columns = json_array();
        for (const char *const *column = table->columns; *column; column++)
            json_array_append_new(columns, json_string(*column));
        json_array_append_new(tables,
                              json_pack("{s:s, s:o, s:s?, s:b, s:o}", "name", table->name, "rows",
                                        admin_count(table->row_count), "by", table->by, "secret",
                                        table->is_secret, "columns", columns));
    }
    ration_table_list_free(list);
    return json_pack("{s:o}", "tables", tables);
}

void admin_serve_table(http_exchange *exchange)
{
    static const struct {
        bool is_for_row;
        llhttp_method_t method;
        admin_handler *handler;
    } actions[] = {{false, HTTP_GET, list_rows},
                   {false, HTTP_POST, change_rows},
                   {true, HTTP_GET, get_row},
                   {true, HTTP_PUT, set_row},
                   {true, HTTP_DELETE, remove_row}};
    const http_message *message = exchange->message;
    ration_text rest = rn_text_after(message->path, strlen(exchange->route->path));
    bool is_for_row = rn_text_before(rest, '/').size < rest.size;
    llhttp_method_t method = message->method == HTTP_HEAD ? HTTP_GET : message->method;
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        if (actions[i].is_for_row == is_for_row && actions[i].method == method) {
            bool is_csv = method == HTTP_POST && admin_has_csv(message);
            admin_call_start(exchange, is_csv ? import_csv : actions[i].handler);
            return;
        }
    }
    const char *allowed = is_for_row ? "GET, HEAD, PUT, DELETE" : "GET, HEAD, POST";
    g_string_append_printf(exchange->headers, "Allow: %s\r\n", allowed);
    http_refuse(exchange, STATUS_METHOD_NOT_ALLOWED, "/v1/tables/NAME%s takes %s, not %s",
                is_for_row ? "/KEY" : "", allowed, llhttp_method_name(method));
}
