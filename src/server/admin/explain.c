#include "server/admin/explain.h"

#include "server/admin/denials_json.h"
#include "server/admin/overrides_api.h"
#include "server/admin/question.h"
#include "server/request/answer_json.h"
#include "server/request/json_output.h"

#define MOST_DENIALS 10

static json_t *use_json(const ration_finding *found)
{
    const ration_rule_decision *answer = found->decision;
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:o, s:s?, s:o*, s:o*}", "size", admin_count(found->size),
        "used", found->used < 0 ? json_null() : json_integer(found->used), "remaining",
        json_integer(answer->remaining), "cost", admin_count(found->cost), "retry_after",
        admin_wait(answer->retry_after_us), "reset_after", admin_wait(answer->reset_after_us),
        "reason", ration_reason_name(answer->reason), "fell_back",
        found->fell_back ? json_true() : NULL, "window_end",
        found->window_end_us ? json_of_seconds(found->window_end_us) : NULL);
}

static json_t *rule_json(const admin_call *call, const ration_finding *found,
                         const GPtrArray *denied_keys)
{
    json_t *why = json_array();
    for (const char *const *sentence = found->why; *sentence; sentence++)
        json_array_append_new(why, json_string(*sentence));
    return json_pack(
        "{s:s, s:s, s:b, s:s, s:o, s:o, s:s, s:o, s:s?, s:s?, s:b, s:o, s:o}", "name", found->name,
        "algorithm", ration_algorithm_name(found->algorithm), "shadow", found->shadow, "status",
        ration_finding_kind_name(found->kind), "why", why, "tier",
        found->tier ? admin_count(found->tier) : json_null(), "limit", found->limit, "use",
        found->decision ? use_json(found) : json_null(), "key", found->key, "key_id", found->key_id,
        "key_is_whole", found->key_is_whole, "override",
        found->override ? override_json(call, found->override) : json_null(), "denials",
        found->key ? recent_denials_json(call, denied_keys, found->key_id, MOST_DENIALS)
                   : json_array());
}

static json_t *attribute_json(const ration_explained_attribute *attribute)
{
    return json_pack("{s:s, s:s?, s:s, s:s*, s:s*}", "name", attribute->name, "value",
                     attribute->value, "source", attribute->source, "by", attribute->by,
                     "ignored_for", attribute->ignored_for);
}

static json_t *decision_json(ration_decision *peek)
{
    g_autoptr(GString) text = g_string_new(NULL);
    answer_json_append(text, peek);
    return json_loadb(text->str, text->len, 0, NULL);
}

static json_t *explanation_json(const admin_call *call, const ration_explanation *explanation,
                                bool is_direct)
{
    g_autoptr(GPtrArray) denied_keys = denials_read(call->admin->monitor);
    json_t *attributes = json_array(), *rules = json_array();
    for (size_t i = 0; explanation->attributes[i]; i++)
        json_array_append_new(attributes, attribute_json(explanation->attributes[i]));
    for (size_t i = 0; explanation->findings[i]; i++)
        json_array_append_new(rules, rule_json(call, explanation->findings[i], denied_keys));
    return json_pack("{s:o, s:b, s:o, s:o, s:o}", "time",
                     admin_engine_time(call, explanation->now_us), "direct", is_direct, "decision",
                     decision_json(explanation->decision), "attributes", attributes, "rules",
                     rules);
}

json_t *admin_explain(admin_call *call)
{
    g_auto(admin_question) question = {0};
    if (!admin_question_read(call, &question))
        return NULL;
    ration_engine *engine = call->admin->engine;
    ration_explanation *explanation;
    g_autofree char *error = NULL;
    ration_status status =
        question.request
            ? ration_engine_explain(engine, question.request, &explanation, &error)
            : ration_engine_explain_direct(engine, &question.direct, &explanation, &error);
    if (status != RATION_OK)
        return admin_refuse(call, STATUS_BAD_REQUEST, "%s", error);
    json_t *reply = explanation_json(call, explanation, !question.request);
    ration_explanation_free(explanation);
    return reply;
}
