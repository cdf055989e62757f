#include "server/admin/status.h"

#include "server/monitor/metrics.h"
#include "server/request/limits_json.h"
#include "util/text/append.h"

static void take_reading(const admin_settings *admin, monitor_reading *reading)
{
    reading_take(admin->monitor, reading);
    reading->reload = admin->read_reload(admin->reload_context);
    reading->events.announced = admin->events.announced;
    reading->events.failures = admin->events.failures;
    reading->events.waiting = admin->events.waiting;
}

static json_t *checks_json(const ration_statistics *statistics)
{
    json_t *object = json_object();
    for (ration_outcome each = RATION_OUTCOME_ALLOWED; ration_outcome_name(each); each++) {
        if (each != RATION_OUTCOME_SHADOW)
            json_object_set_new(object, ration_outcome_name(each),
                                admin_count(ration_statistics_checks(statistics, each)));
    }
    return object;
}

static json_t *rule_json(const rn_rule *rule, const ration_rule_statistics *counts)
{
    const rn_tier *own = rule ? rn_own_terms(rule) : NULL;
    bool has_count = own && !own->unlimited;
    json_t *object =
        json_pack("{s:s, s:b, s:o, s:o, s:o, s:b, s:o, s:o}", "name", counts->name, "direct", !rule,
                  "limit", admin_take_text(rule ? rn_limit_text(rule, own) : NULL), "count",
                  has_count ? admin_count(own->limit.count) : json_null(), "current_count",
                  has_count ? admin_count(counts->current_count) : json_null(), "adaptive",
                  rule && rn_is_adaptive(rule), "empty_keys", admin_count(counts->empty_keys),
                  "fallbacks", admin_count(counts->fallbacks));
    for (ration_outcome each = RATION_OUTCOME_ALLOWED; ration_outcome_name(each); each++)
        json_object_set_new(object, ration_outcome_name(each),
                            admin_count(ration_rule_statistics_checks(counts, each)));
    if (reading_has_tickets(rule))
        json_object_set_new(object, "expired_tickets",
                            admin_count(ration_rule_statistics_expired(counts, RATION_SETTLE) +
                                        ration_rule_statistics_expired(counts, RATION_RENEW)));
    return object;
}

static json_t *rules_json(const ration_statistics *statistics)
{
    json_t *list = json_array();
    for (size_t i = 0; i < statistics->rule_count; i++) {
        const ration_rule_statistics *counts = ration_statistics_rule(statistics, i);
        json_array_append_new(list, rule_json(reading_rule(statistics, counts), counts));
    }
    return list;
}

static json_t *stores_json(const monitor_reading *reading)
{
    json_t *list = json_array();
    for (size_t i = 0; i < reading->store_count; i++) {
        const ration_store_health *store = &reading->stores[i];
        json_t *nodes = store->node_count ? admin_count(store->node_count) : NULL;
        json_array_append_new(list, json_pack("{s:s, s:b, s:o*}", "name", store->name, "up",
                                              store->is_up, "nodes", nodes));
    }
    return list;
}

static json_t *memory_json(const monitor_reading *reading)
{
    return json_pack("{s:o, s:o, s:o}", "keys", admin_count(reading->usage.keys), "bytes",
                     admin_count(reading->usage.bytes), "cap",
                     admin_count(reading->statistics->memory_cap_bytes));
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

static json_t *warnings_json(const proxy_gaps *gaps)
{
    json_t *list = json_array();
    for (rn_attribute_kind kind = RN_ATTRIBUTE_IP; kind <= RN_ATTRIBUTE_HOST; kind++) {
        const char *sentence = proxy_gaps_recent(gaps, kind);
        if (sentence)
            json_array_append_new(list, json_string(sentence));
    }
    return list;
}

json_t *admin_get_status(admin_call *call)
{
    monitor_reading now;
    take_reading(call->admin, &now);
    json_t *status = json_pack("{s:s, s:o, s:o, s:o, s:b}", "version", ration_version(), "time",
                               admin_engine_time(call, now.now_us), "started",
                               admin_engine_time(call, now.started_us), "threads",
                               admin_count(now.thread_count), "shadow", call->admin->shadow);
    json_object_set_new(status, "checks", checks_json(now.statistics));
    json_object_set_new(status, "rules", rules_json(now.statistics));
    json_object_set_new(status, "memory", memory_json(&now));
    json_object_set_new(status, "stores", stores_json(&now));
    json_object_set_new(status, "fallbacks", admin_count(now.statistics->fallbacks));
    json_object_set_new(status, "overrides", admin_count(now.statistics->override_count));
    json_object_set_new(status, "reload", reload_json(&now.reload));
    json_object_set_new(status, "warnings", warnings_json(&call->admin->gaps));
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
    limits_json_append_in_force(call->output, call->admin->engine, call->admin->shadow);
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
