/* What a server's operators get: the monitor, the admin listener's settings and the denial log. */
#ifndef RATION_SERVER_OVERSIGHT_H
#define RATION_SERVER_OVERSIGHT_H

#include "server/admin/admin.h"
#include "server/reload.h"

/* It has no monitor if neither the admin listener nor the log would read one. */
admin_settings oversight_open(ration_engine *engine, reloader *reloading,
                              const server_options *options);
void oversight_close(admin_settings *admin);

/* Call it once a second. */
void oversight_log_denials(const admin_settings *admin, const server_options *options);

#endif
