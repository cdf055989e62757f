/* An export goes through parts in the order of their names: "override:", then "row:" and each
 * table, then "usage:" and each rule. A cursor is a part's name, a slash and the engine's cursor in
 * it. */
#include "policy/policy.h"
#include "server/admin/moving.h"
#include "server/request/usage_json.h"

#include <ration/usage.h>

typedef struct export_page {
    ration_engine *engine;
    const char *name;   /* of the table or rule */
    const char *cursor; /* or NULL */
    json_t *items;
    char *next, *error;
} export_page;

static ration_status add_overrides(export_page *self)
{
    ration_override_page *page;
    ration_status status =
        ration_engine_list_overrides(self->engine, self->cursor, 0, &page, &self->error);
    if (status != RATION_OK)
        return status;
    int64_t skew_us = ration_engine_skew_ns(self->engine) / 1000;
    for (size_t i = 0; i < page->count; i++) {
        const ration_override *each = page->overrides[i];
        if (each->in_force)
            json_array_append_new(
                self->items,
                json_pack("{s:s, s:s, s:s, s:s, s:s, s:s*, s:I, s:I, s:s}", "type", "override",
                          "rule", each->rule, "id", each->id, "key", each->key, "kind",
                          ration_override_kind_name(each->kind), "limit", each->limit, "burst",
                          (json_int_t)each->burst, "expires_us",
                          (json_int_t)each->expires_us + skew_us, "note", each->note));
    }
    self->next = g_strdup(page->next);
    ration_override_page_free(page);
    return status;
}

static ration_status add_rows(export_page *self)
{
    ration_row_page *page;
    ration_status status = ration_engine_list_rows(
        self->engine, self->name, &(ration_row_query){.cursor = self->cursor}, &page, &self->error);
    if (status != RATION_OK)
        return status;
    for (size_t i = 0; i < page->count; i++) {
        const ration_row *row = page->rows[i];
        json_array_append_new(self->items,
                              json_pack("{s:s, s:s, s:s, s:o}", "type", "row", "table", self->name,
                                        "key", row->key, "columns",
                                        attributes_json(row->columns, row->column_count)));
    }
    self->next = g_strdup(page->next);
    ration_row_page_free(page);
    return status;
}

static json_t *period_json(const ration_period *period)
{
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I}", "start_us",
                     (json_int_t)period->start_us, "end_us", (json_int_t)period->end_us, "used",
                     (json_int_t)period->used, "limit", (json_int_t)period->limit, "counted",
                     (json_int_t)period->counted, "changed_us", (json_int_t)period->changed_us,
                     "first_start_us", (json_int_t)period->first_start_us, "reached_ppm",
                     (json_int_t)period->reached_ppm, "announced_ppm",
                     (json_int_t)period->announced_ppm);
}

static ration_status add_usage(export_page *self)
{
    ration_usage_page *page;
    ration_status status = ration_engine_list_usage(
        self->engine, &(ration_usage_query){self->name, .cursor = self->cursor}, &page,
        &self->error);
    if (status != RATION_OK)
        return status;
    for (size_t i = 0; i < page->count; i++) {
        const ration_key_usage *key = &page->keys[i];
        json_t *periods = json_array();
        for (size_t j = 0; j < key->period_count; j++)
            json_array_append_new(periods, period_json(&key->periods[j]));
        json_array_append_new(self->items,
                              json_pack("{s:s, s:s, s:s, s:o, s:o}", "type", "usage", "rule",
                                        self->name, "id", key->id, "attributes",
                                        attributes_json(key->attributes, key->attribute_count),
                                        "periods", periods));
    }
    self->next = g_strdup(page->next);
    ration_usage_page_free(page);
    return status;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Also lists the rules whose use stays behind. */
static ration_status list_parts(export_page *self, GPtrArray *parts, json_t *unmoved)
{
    ration_table_list *list;
    ration_status status = ration_engine_list_tables(self->engine, &list, &self->error);
    g_ptr_array_add(parts, g_strdup("override:"));
    for (size_t i = 0; list && i < list->count; i++)
        g_ptr_array_add(parts, g_strconcat("row:", list->tables[i]->name, NULL));
    ration_table_list_free(list);
    ration_policy *policy = ration_engine_policy(self->engine);
    for (size_t i = 0; i < policy->rule_count; i++) {
        const rn_rule *rule = &policy->rules[i];
        if (rule->history)
            g_ptr_array_add(parts, g_strconcat("usage:", rule->name, NULL));
        else
            json_array_append_new(unmoved, json_string(rule->name));
    }
    ration_policy_free(policy);
    g_ptr_array_sort(parts, compare_names);
    return status;
}

json_t *admin_export(admin_call *call)
{
    const char *cursor = admin_parameter(call, "cursor");
    if (cursor && !strchr(cursor, '/'))
        return admin_refuse(call, STATUS_BAD_REQUEST,
                            "that is no cursor; give the \"next\" of the page before");
    g_auto(GStrv) place = g_strsplit(cursor ? cursor : "/", "/", 2);
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    json_auto_t *items = json_array(), *unmoved = json_array();
    export_page page = {call->admin->engine, .items = items};
    ration_status status = list_parts(&page, parts, unmoved);
    guint index = 0;
    while (index < parts->len && strcmp(parts->pdata[index], place[0]) < 0)
        index++;
    const char *part = index < parts->len ? parts->pdata[index] : NULL;
    if (status == RATION_OK && part) {
        page.name = strchr(part, ':') + 1;
        page.cursor = strcmp(part, place[0]) == 0 && *place[1] ? place[1] : NULL;
        status = (*part == 'o' ? add_overrides : *part == 'r' ? add_rows : add_usage)(&page);
    }
    if (status != RATION_OK)
        return admin_fail(call, status, page.error);
    index += !page.next;
    char *next = index < parts->len ? g_strconcat(parts->pdata[index], "/", page.next, NULL) : NULL;
    g_free(page.next);
    return json_pack("{s:O, s:O*, s:o}", "items", items, "unmoved", cursor ? NULL : unmoved, "next",
                     admin_take_text(next));
}
