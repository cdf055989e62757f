#include "tools/cli/table_client.h"

#include "server/request/json_output.h"
#include "tools/cli/admin_text.h"

#define JSON_TYPE "application/json"

static GString *path_of(const table_client *client)
{
    return g_string_append_uri_escaped(g_string_new("/v1/tables/"), client->name, NULL, FALSE);
}

json_t *table_client_list_tables(table_client *client)
{
    return admin_client_ask(&client->admin, &(http_request){"GET", "/v1/tables", JSON_TYPE, ""},
                            "tables");
}

json_t *table_client_ask_row(table_client *client, const char *method, const char *key,
                             const json_t *columns)
{
    g_autoptr(GString) path = path_of(client);
    g_string_append_uri_escaped(g_string_append_c(path, '/'), key, NULL, FALSE);
    g_autofree char *body = columns ? json_dumps(columns, JSON_COMPACT) : NULL;
    http_request request = {method, path->str, JSON_TYPE, body ? body : ""};
    return admin_client_ask(&client->admin, &request, "columns");
}

typedef struct row_visitor {
    void (*visit)(void *context, const json_t *row);
    void *context;
} row_visitor;

static void visit_page(void *context, const json_t *page)
{
    const row_visitor *visitor = context;
    const json_t *rows = json_object_get(page, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++)
        visitor->visit(visitor->context, json_array_get(rows, i));
}

bool table_client_visit(table_client *client, const char *search,
                        void (*visit)(void *context, const json_t *row), void *context)
{
    g_autoptr(GString) path = g_string_append(path_of(client), "?search=");
    g_string_append_uri_escaped(path, search ? search : "", NULL, FALSE);
    return admin_client_visit(&client->admin, path->str, "rows", visit_page,
                              &(row_visitor){visit, context});
}

/* For valid UTF-8. Most texts need no escape, and an import has millions. */
static void append_string(GString *out, ration_text text)
{
    size_t plain = 0;
    while ((unsigned char)text.data[plain] >= ' ' && text.data[plain] != '"' &&
           text.data[plain] != '\\')
        plain++;
    if (plain < text.size) {
        text_append_json(out, text.data);
        return;
    }
    text_append_bytes(g_string_append_c(out, '"'), text.data, text.size);
    g_string_append_c(out, '"');
}

static void append_change(GString *out, const ration_row_change *change)
{
    text_append(out, "{\"key\":");
    append_string(out, change->key);
    text_append(out, change->removes ? ",\"columns\":null" : ",\"columns\":{");
    for (size_t i = 0; i < change->column_count; i++) {
        text_append(out, i ? "," : "");
        append_string(out, change->columns[i].name);
        text_append(out, ":");
        append_string(out, change->columns[i].value);
    }
    text_append(out, change->removes ? "}" : "}}");
}

static char *read_report(const json_t *reply, size_t count, bool is_trial,
                         ration_row_report *report)
{
    const json_t *keys = json_object_get(reply, "keys");
    if (is_trial && json_array_size(keys) != count)
        return g_strdup("the server's answer lacks the keys that it checked");
    char **copies = is_trial ? g_new0(char *, count + 1) : NULL;
    for (size_t i = 0; is_trial && i < count; i++)
        copies[i] = g_strdup(json_string_value(json_array_get(keys, i)) ?: "");
    *report = (ration_row_report){.added = (size_t)number_at(reply, "added"),
                                  .changed = (size_t)number_at(reply, "changed"),
                                  .unchanged = (size_t)number_at(reply, "unchanged"),
                                  .removed = (size_t)number_at(reply, "removed"),
                                  .room = (size_t)number_at(reply, "room"),
                                  .keys = (const char *const *)copies,
                                  .refused = count};
    return NULL;
}

char *table_client_send(void *context, const ration_row_change *changes, size_t count,
                        bool is_trial, ration_row_report *report)
{
    table_client *client = context;
    g_autoptr(GString) body =
        g_string_new(is_trial ? "{\"dry_run\":true,\"rows\":[" : "{\"rows\":[");
    for (size_t i = 0; i < count; i++)
        append_change(g_string_append(body, i ? "," : ""), &changes[i]);
    text_append(body, "]}");
    g_autoptr(GString) path = path_of(client);
    g_autoptr(json_t) reply = admin_client_try(
        &client->admin, &(http_request){"POST", path->str, JSON_TYPE, body->str}, "added", "row");
    if (!reply)
        return g_strdup("");
    if (!json_object_get(reply, "row"))
        return read_report(reply, count, is_trial, report);
    report->refused = (size_t)number_at(reply, "row");
    return g_strdup(admin_client_cause(reply));
}
