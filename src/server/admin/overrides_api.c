#include "server/admin/overrides_api.h"

#include "engine/engine.h"
#include "server/admin/override_order.h"
#include "util/quantity/quantity.h"

/* Whether the label has more of the attribute's value than a prefix, whose bytes may be escaped. */
static bool gives_away(const char *label, const rn_attribute *secret)
{
    g_autofree char *name = g_regex_escape_string(secret->name.data, -1);
    g_autofree char *pattern =
        g_strdup_printf("(^| )%s=(?!$| \\S+=|(\\\\x..|\\\\u.{4}|\\\\?.){0,4}\\.\\.\\.($| ))", name);
    return g_regex_match_simple(pattern, label, 0, 0);
}

/* The stored label may be from before an attribute became secret, or the caller's own. */
static const char *safe_label(const rn_override *override, const ration_policy *policy)
{
    for (guint i = 0; i < policy->attributes->len; i++) {
        const rn_attribute *attribute = policy->attributes->pdata[i];
        if (attribute->secret && strstr(override->key, attribute->name.data) &&
            gives_away(override->key, attribute))
            return "(holds a secret)";
    }
    return override->key;
}

json_t *override_json(const rn_override *override, const ration_policy *policy, int64_t now_us)
{
    const rn_rule *rule = rn_policy_find_rule(policy, ration_text_of(override->rule));
    bool is_in_force = rule && rn_override_scope(rule) == override->id.scope &&
                       rn_override_applies(override, rule, now_us);
    bool has_limit = override->kind == RN_OVERRIDE_LIMIT;
    bool has_burst = override->burst && rule && rn_is_bucket(rule->algorithm);
    return json_pack("{s:s, s:s, s:s, s:s, s:s?, s:o, s:o, s:o, s:s, s:b}", "id",
                     rn_override_id_write(&override->id).text, "rule", override->rule, "key",
                     safe_label(override, policy), "kind", rn_override_kind_names[override->kind],
                     "limit", has_limit ? override->limit : NULL, "burst",
                     has_burst ? admin_count(override->burst) : json_null(), "created",
                     admin_time(override->created_us), "expires", admin_time(override->expires_us),
                     "note", override->note, "in_force", is_in_force);
}

json_t *admin_list_overrides(admin_call *call)
{
    ration_engine *engine = call->admin->engine;
    int64_t now_us = rn_engine_now_us(engine);
    ration_policy *policy = ration_engine_policy(engine);
    g_autoptr(GPtrArray) overrides = rn_overrides_list(&engine->overrides, now_us);
    json_t *list = json_array();
    for (guint i = 0; i < overrides->len; i++)
        json_array_append_new(list, override_json(overrides->pdata[i], policy, now_us));
    ration_policy_free(policy);
    return json_pack("{s:o, s:o}", "time", admin_time(now_us), "overrides", list);
}

static void log_change(const admin_call *call, const char *message, const rn_override *override,
                       const ration_policy *policy)
{
    g_autofree char *duration = rn_duration_text(override->expires_us - override->created_us);
    call->admin->log(message, json_pack("{s:s, s:s, s:s, s:s*, s:s, s:s*}", "rule", override->rule,
                                        "key", safe_label(override, policy), "kind",
                                        rn_override_kind_names[override->kind], "limit",
                                        *override->limit ? override->limit : NULL, "duration",
                                        duration, "note", *override->note ? override->note : NULL));
}

/* Takes `error`, which is NULL if the change is stored. */
static json_t *answer_change(admin_call *call, const char *message, const rn_override *override,
                             char *error)
{
    g_autofree char *cause = error;
    if (cause)
        return admin_refuse(call, STATUS_UNAVAILABLE, "%s", cause);
    ration_policy *policy = ration_engine_policy(call->admin->engine);
    log_change(call, message, override, policy);
    json_t *reply = override_json(override, policy, rn_engine_now_us(call->admin->engine));
    ration_policy_free(policy);
    return reply;
}

json_t *admin_set_override(admin_call *call)
{
    ration_engine *engine = call->admin->engine;
    g_auto(override_order) order = {0};
    if (!override_order_read(call, true, &order))
        return NULL;
    if (!order.rule)
        return admin_refuse(call, STATUS_BAD_REQUEST,
                            "the key id fits no rule; its rule is gone, or counts by another key");
    g_autofree char *mistake = NULL;
    rn_override *override = rn_override_new(order.rule, order.id.key, order.label->str,
                                            &order.terms, rn_engine_now_us(engine), &mistake);
    if (!override)
        return admin_refuse(call, STATUS_BAD_REQUEST, "%s", mistake);
    json_t *reply = answer_change(call, "override set", override,
                                  rn_overrides_put(&engine->overrides, override));
    rn_override_release(override);
    return reply;
}

json_t *admin_remove_override(admin_call *call)
{
    ration_engine *engine = call->admin->engine;
    g_auto(override_order) order = {0};
    if (call->rest.size ? !override_id_read(call, call->rest, &order.id)
                        : !override_order_read(call, false, &order))
        return NULL;
    g_autoptr(GPtrArray) overrides =
        rn_overrides_list(&engine->overrides, rn_engine_now_us(engine));
    for (guint i = 0; i < overrides->len; i++) {
        const rn_override *override = overrides->pdata[i];
        if (memcmp(&override->id, &order.id, sizeof order.id) != 0)
            continue;
        json_t *reply = answer_change(call, "override removed", override,
                                      rn_overrides_remove(&engine->overrides, &order.id));
        json_object_set_new(reply, "in_force", json_false());
        return reply;
    }
    return admin_refuse(call, STATUS_NOT_FOUND, "that key has no override; it may have expired");
}
