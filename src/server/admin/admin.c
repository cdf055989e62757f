#include "server/admin/dashboard.h"
#include "server/admin/denials_json.h"
#include "server/admin/explain.h"
#include "server/admin/moving.h"
#include "server/admin/overrides_api.h"
#include "server/admin/shares_json.h"
#include "server/admin/status.h"
#include "server/admin/tables_api.h"
#include "server/admin/usage_api.h"
#include "server/http/health.h"

#define CALL(handler)                                                                              \
    .serve = admin_call_serve, .finish = admin_call_finish, .data = (admin_handler *const[])       \
    {                                                                                              \
        handler                                                                                    \
    }

/* A route that names no `access` needs loopback or the token. */
static const http_route routes[] = {
    {"/v1/status", .methods = METHOD_GET, CALL(admin_get_status)},
    {"/v1/denials", .methods = METHOD_GET, CALL(admin_get_denials)},
    {"/v1/shares", .methods = METHOD_GET, CALL(admin_get_shares)},
    {"/v1/limits", .methods = METHOD_GET, CALL(admin_get_limits)},
    {"/v1/explain", .methods = METHOD_POST, CALL(admin_explain)},
    {"/v1/overrides", .methods = METHOD_GET, CALL(admin_list_overrides)},
    {"/v1/overrides", .methods = METHOD_POST, CALL(admin_set_override)},
    {"/v1/overrides", .methods = METHOD_DELETE, CALL(admin_remove_override)},
    {"/v1/overrides/", .is_prefix = true, .methods = METHOD_DELETE, CALL(admin_remove_override)},
    {"/v1/unblock", .methods = METHOD_POST, CALL(admin_unblock)},
    {"/v1/tables", .methods = METHOD_GET, CALL(admin_list_tables)},
    {"/v1/tables/", .is_prefix = true, .methods = METHOD_ANY, .serve = admin_serve_table,
     .finish = admin_call_finish},
    {"/v1/usage", .methods = METHOD_GET, CALL(admin_list_usage)},
    {"/v1/export", .methods = METHOD_GET, CALL(admin_export)},
    {"/v1/import", .methods = METHOD_POST, CALL(admin_import)},
    {"/v1/reload", .methods = METHOD_POST, CALL(admin_reload)},
    {"/metrics", .methods = METHOD_GET, .access = ACCESS_ANYONE, CALL(admin_get_metrics)},
    {"/healthz", .methods = METHOD_GET, .access = ACCESS_ANYONE, .serve = http_serve_health},
    {"/readyz", .methods = METHOD_GET, .access = ACCESS_ANYONE, .serve = http_serve_readiness},
    {"/", .methods = METHOD_GET, .access = ACCESS_ANYONE, .may_be_linked = true,
     .serve = dashboard_serve},
    {DASHBOARD_FOLDER, .is_prefix = true, .methods = METHOD_GET, .access = ACCESS_ANYONE,
     .serve = dashboard_serve},
};

const http_route_table admin_routes = {routes, G_N_ELEMENTS(routes)};
