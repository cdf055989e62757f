#include "tools/cli/offline.h"

#include "server/admin/explain.h"
#include "server/rows/preload.h"
#include "tools/cli/admin_text.h"
#include "tools/cli/report.h"
#include "util/text/append.h"

ration_engine *offline_engine_new(ration_policy *policy, const char *const *tables, char **errors)
{
    ration_engine *engine;
    g_autofree char *problem = NULL;
    if (ration_engine_new(policy, NULL, &engine, &problem) == RATION_OK &&
        !(problem = preload_tables(engine, tables)))
        return engine;
    GString *line = g_string_new(NULL);
    text_append_printable(line, problem);
    *errors = g_string_free(g_string_append_c(line, '\n'), FALSE);
    ration_engine_free(engine);
    return NULL;
}

static json_t *explain_on(ration_engine *engine, const char *body)
{
    admin_settings admin = {.engine = engine, .monitor = monitor_new(engine)};
    g_autoptr(GString) output = g_string_new(NULL);
    admin_call call = {&admin, .query = ration_text_of(""), .body = ration_text_of(body),
                       .output = output};
    json_t *reply = admin_explain(&call);
    monitor_free(admin.monitor);
    if (!reply) {
        json_t *problem = json_loads(output->str, 0, NULL);
        print_safely(stderr, "ration explain: %s", text_at(problem, "detail"));
        json_decref(problem);
    }
    return reply;
}

json_t *offline_explain(const char *policy_path, const char *const *tables, const char *body)
{
    ration_policy *policy;
    g_autofree char *errors = NULL;
    ration_engine *engine = ration_policy_load(policy_path, &policy, &errors) == RATION_OK
                                ? offline_engine_new(policy, tables, &errors)
                                : NULL;
    ration_policy_free(policy);
    if (!engine) {
        report_errors(errors);
        return NULL;
    }
    json_t *reply = explain_on(engine, body);
    ration_engine_free(engine);
    return reply;
}
