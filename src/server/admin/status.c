#include "server/admin/status.h"

#include "engine/engine.h"
#include "server/monitor/metrics.h"
#include "server/request/limits_json.h"
#include "util/text/append.h"

static void take_reading(const admin_settings *admin, monitor_reading *reading)
{
    reading_take(admin->monitor, reading);
    reading->reload = admin->read_reload(admin->reload_context);
}

static json_t *add_outcomes(json_t *object, const uint64_t *outcomes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        json_object_set_new(object, outcome_names[i], admin_count(outcomes[i]));
    return object;
}

static json_t *rule_json(const rule_reading *reading)
{
    const rn_rule *rule = reading->rule;
    const rn_tier *own = rule ? rn_own_terms(rule) : NULL;
    bool has_count = own && !own->unlimited;
    json_t *object = json_pack(
        "{s:s, s:b, s:o, s:o, s:o, s:b, s:o, s:o}", "name", reading->name, "direct", !rule, "limit",
        admin_take_text(rule ? rn_limit_text(rule, own) : NULL), "count",
        has_count ? admin_count(own->limit.count) : json_null(), "current_count",
        has_count ? admin_count(reading->current_count) : json_null(), "adaptive",
        rule && rn_is_adaptive(rule), "empty_keys", admin_count(reading->counts.empty_keys),
        "fallbacks", admin_count(reading->counts.fallbacks));
    return add_outcomes(object, reading->counts.outcomes, OUTCOME_COUNT);
}

static json_t *rules_json(const GPtrArray *rules)
{
    json_t *list = json_array();
    for (guint i = 0; i < rules->len; i++)
        json_array_append_new(list, rule_json(rules->pdata[i]));
    return list;
}

static json_t *stores_json(const monitor_reading *reading)
{
    json_t *list = json_array();
    for (size_t i = 0; i < reading->store_count; i++) {
        const store_reading *store = &reading->stores[i];
        json_t *nodes = store->node_count ? admin_count(store->node_count) : NULL;
        json_array_append_new(list, json_pack("{s:s, s:b, s:o*}", "name", store->name, "up",
                                              store->is_up, "nodes", nodes));
    }
    return list;
}

static json_t *memory_json(const monitor_reading *reading)
{
    return json_pack("{s:o, s:o, s:o}", "keys", admin_count(reading->usage.keys), "bytes",
                     admin_count(reading->usage.bytes), "cap", admin_count(reading->memory_cap));
}

static json_t *reload_json(const reload_reading *reload)
{
    json_t *mistakes = json_array();
    g_auto(GStrv) lines = g_strsplit(reload->mistakes ? reload->mistakes : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        if (**line)
            json_array_append_new(mistakes, admin_take_text(g_strdup(*line)));
    }
    return json_pack("{s:s, s:o, s:o, s:o, s:b, s:o}", "hash", reload->hash, "successes",
                     admin_count(reload->successes), "failures", admin_count(reload->failures),
                     "time", reload->time_us ? admin_time(reload->time_us) : json_null(), "ok",
                     !reload->mistakes, "mistakes", mistakes);
}

json_t *admin_get_status(admin_call *call)
{
    monitor_reading now;
    take_reading(call->admin, &now);
    json_t *status =
        json_pack("{s:s, s:o, s:o, s:o, s:b}", "version", ration_version(), "time",
                  admin_time(now.now_us), "started", admin_time(now.started_us), "threads",
                  admin_count(now.thread_count), "shadow", call->admin->engine->shadow);
    json_object_set_new(
        status, "checks",
        add_outcomes(json_object(), now.counts.checks, G_N_ELEMENTS(now.counts.checks)));
    json_object_set_new(status, "rules", rules_json(now.rules));
    json_object_set_new(status, "memory", memory_json(&now));
    json_object_set_new(status, "stores", stores_json(&now));
    json_object_set_new(status, "fallbacks", admin_count(now.counts.fallbacks));
    json_object_set_new(status, "overrides", admin_count(now.override_count));
    json_object_set_new(status, "reload", reload_json(&now.reload));
    reading_clear(&now);
    return status;
}

json_t *admin_get_metrics(admin_call *call)
{
    monitor_reading now;
    take_reading(call->admin, &now);
    metrics_append(call->output, &now);
    reading_clear(&now);
    call->content_type = METRICS_TYPE;
    return NULL;
}

json_t *admin_get_limits(admin_call *call)
{
    limits_json_append_in_force(call->output, call->admin->engine, call->admin->engine->shadow);
    text_append(call->output, "\n");
    return NULL;
}

json_t *admin_reload(admin_call *call)
{
    if (!call->admin->reload(call->admin->reload_context))
        return admin_refuse(call, STATUS_CONFLICT,
                            "nothing to reload: the policy came from --limit or a pipe");
    reload_reading reload = call->admin->read_reload(call->admin->reload_context);
    json_t *reply = reload.mistakes
                        ? admin_refuse(call, STATUS_UNPROCESSABLE, "%s", reload.mistakes)
                        : reload_json(&reload);
    reload_reading_clear(&reload);
    return reply;
}
