#include "server/admin/overrides_api.h"

#include "policy/policy.h"
#include "server/admin/denials_json.h"
#include "server/admin/override_order.h"
#include "server/admin/override_warning.h"

json_t *override_json(const admin_call *call, const ration_override *override)
{
    return json_pack("{s:s, s:s, s:s, s:s, s:s?, s:o, s:o, s:o, s:s, s:b, s:b, s:b}", "id",
                     override->id, "rule", override->rule, "key", override->key, "kind",
                     ration_override_kind_name(override->kind), "limit", override->limit, "burst",
                     override->burst ? admin_count(override->burst) : json_null(), "created",
                     admin_engine_time(call, override->created_us), "expires",
                     admin_engine_time(call, override->expires_us), "note", override->note,
                     "in_force", override->in_force, "direct", override->is_direct, "network",
                     override->is_network);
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

/* Logs it, unless `message` is NULL, and frees the override. */
static json_t *answer_change(const admin_call *call, const char *message, ration_override *override)
{
    g_autofree char *duration = rn_duration_text(override->expires_us - override->created_us);
    if (message)
        call->admin->log(message, json_pack("{s:s, s:s, s:s, s:s*, s:s, s:s*}", "rule",
                                            override->rule, "key", override->key, "kind",
                                            ration_override_kind_name(override->kind), "limit",
                                            override->limit, "duration", duration, "note",
                                            *override->note ? override->note : NULL));
    json_t *reply = override_json(call, override);
    ration_override_free(override);
    return reply;
}

/* Frees the block. */
static json_t *block_json(ration_block *block)
{
    json_t *shown = json_pack("{s:s, s:s, s:s, s:s, s:o}", "rule", block->rule, "key", block->key,
                              "key_id", block->id, "reason", ration_reason_name(block->reason),
                              "retry_after", admin_wait(block->retry_after_us));
    ration_block_free(block);
    return shown;
}

/* An exemption passes a block, and a ban needs none. */
static json_t *lasting_block(const admin_call *call, const ration_override_key *key,
                             const ration_override *override)
{
    ration_block *block = NULL;
    if (override->kind == RATION_OVERRIDE_LIMIT)
        ration_engine_get_block(call->admin->engine, key, &block, NULL);
    return block ? block_json(block) : NULL;
}

json_t *admin_set_override(admin_call *call)
{
    ration_engine *engine = call->admin->engine;
    g_auto(override_order) order = {0};
    if (!override_order_read(call, true, &order))
        return NULL;
    ration_override *old, *override;
    ration_engine_get_override(engine, &order.key, &old, NULL);
    json_auto_t *replaced = old ? answer_change(call, NULL, old) : NULL;

    /* What this node knows of a key comes before what the caller says of it. */
    if (order.key.id && !denied_key_recall(call, &order.key) && replaced)
        order.key.label = NULL;

    char *error;
    ration_status status =
        ration_engine_set_override(engine, &order.key, &order.terms, &override, &error);
    if (status != RATION_OK)
        return admin_fail(call, status, error);
    json_t *more = json_pack("{s:O*, s:o*, s:s*}", "replaces", replaced, "block",
                             lasting_block(call, &order.key, override), "warning",
                             override_warning(call, &order.key, override));
    json_t *reply = answer_change(call, order.terms.only_checks ? NULL : "override set", override);
    json_object_update_new(reply, more);
    return reply;
}

json_t *admin_unblock(admin_call *call)
{
    g_auto(override_order) order = {0};
    if (!override_order_read(call, false, &order))
        return NULL;
    if (order.key.id)
        denied_key_recall(call, &order.key);
    ration_block *block;
    char *error;
    ration_status status =
        ration_engine_lift_block(call->admin->engine, &order.key, &block, &error);
    if (status != RATION_OK)
        return admin_fail(call, status, error);
    call->admin->log("block lifted",
                     json_pack("{s:s, s:s, s:s}", "rule", block->rule, "key", block->key, "reason",
                               ration_reason_name(block->reason)));
    return block_json(block);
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
