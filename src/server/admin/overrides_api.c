#include "server/admin/overrides_api.h"

#include "policy/policy.h"
#include "server/admin/denials_json.h"
#include "server/admin/override_order.h"

json_t *override_json(const admin_call *call, const ration_override *override)
{
    return json_pack("{s:s, s:s, s:s, s:s, s:s?, s:o, s:o, s:o, s:s, s:b, s:b}", "id", override->id,
                     "rule", override->rule, "key", override->key, "kind",
                     ration_override_kind_name(override->kind), "limit", override->limit, "burst",
                     override->burst ? admin_count(override->burst) : json_null(), "created",
                     admin_engine_time(call, override->created_us), "expires",
                     admin_engine_time(call, override->expires_us), "note", override->note,
                     "in_force", override->in_force, "direct", override->is_direct);
}

json_t *admin_list_overrides(admin_call *call)
{
    g_auto(GStrv) pairs = g_strsplit(call->query.data, "&", -1);
    const char *cursor = NULL;
    guint64 limit = 0;
    for (char **pair = pairs; *pair; pair++) {
        if (g_str_has_prefix(*pair, "cursor="))
            cursor = strchr(*pair, '=') + 1;
        else if (g_str_has_prefix(*pair, "limit=") &&
                 !g_ascii_string_to_unsigned(strchr(*pair, '=') + 1, 10, 1,
                                             RATION_MAX_OVERRIDE_PAGE, &limit, NULL))
            return admin_refuse(call, STATUS_BAD_REQUEST, "the limit must be from 1 to %d",
                                RATION_MAX_OVERRIDE_PAGE);
    }
    ration_override_page *page;
    char *error;
    ration_status status = ration_engine_list_overrides(
        call->admin->engine, cursor && *cursor ? cursor : NULL, limit, &page, &error);
    if (status != RATION_OK)
        return admin_fail(call, status, error);
    json_t *list = json_array();
    for (size_t i = 0; i < page->count; i++)
        json_array_append_new(list, override_json(call, page->overrides[i]));
    json_t *reply =
        json_pack("{s:o, s:o, s:o, s:s?}", "time", admin_engine_time(call, page->now_us),
                  "overrides", list, "total", admin_count(page->total), "next", page->next);
    ration_override_page_free(page);
    return reply;
}

/* Logs it, and frees the override. */
static json_t *answer_change(const admin_call *call, const char *message, ration_override *override)
{
    g_autofree char *duration = rn_duration_text(override->expires_us - override->created_us);
    call->admin->log(message,
                     json_pack("{s:s, s:s, s:s, s:s*, s:s, s:s*}", "rule", override->rule, "key",
                               override->key, "kind", ration_override_kind_name(override->kind),
                               "limit", override->limit, "duration", duration, "note",
                               *override->note ? override->note : NULL));
    json_t *reply = override_json(call, override);
    ration_override_free(override);
    return reply;
}

json_t *admin_set_override(admin_call *call)
{
    ration_engine *engine = call->admin->engine;
    g_auto(override_order) order = {0};
    if (!override_order_read(call, true, &order))
        return NULL;

    /* What this node knows of a key comes before what the caller says of it. */
    g_autofree char *label =
        order.key.id ? denied_key_label(call->admin->monitor, order.key.id) : NULL;
    if (label ||
        (order.key.id && ration_engine_get_override(engine, &order.key, NULL, NULL) == RATION_OK))
        order.key.label = label;

    ration_override *override;
    char *error;
    ration_status status =
        ration_engine_set_override(engine, &order.key, &order.terms, &override, &error);
    return status == RATION_OK ? answer_change(call, "override set", override)
                               : admin_fail(call, status, error);
}

json_t *admin_remove_override(admin_call *call)
{
    g_auto(override_order) order = {.key.id = call->rest.data};
    if (!call->rest.size && !override_order_read(call, false, &order))
        return NULL;
    ration_override *override;
    char *error;
    ration_status status =
        ration_engine_remove_override(call->admin->engine, &order.key, &override, &error);
    return status == RATION_OK ? answer_change(call, "override removed", override)
                               : admin_fail(call, status, error);
}
