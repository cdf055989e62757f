/* The routes under /v1/tables. */
#ifndef RATION_SERVER_ADMIN_TABLES_API_H
#define RATION_SERVER_ADMIN_TABLES_API_H

#include "server/admin/call.h"

json_t *admin_list_tables(admin_call *call);

/* The `serve` of the prefix "/v1/tables/", for any method. Its `finish` is admin_call_finish. */
void admin_serve_table(http_exchange *exchange);

#endif
