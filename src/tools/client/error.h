/* Why a server could not be asked. */
#ifndef RATION_TOOLS_CLIENT_ERROR_H
#define RATION_TOOLS_CLIENT_ERROR_H

#include <glib.h>

#define CLIENT_ERROR g_quark_from_static_string("ration-client-error")

typedef enum client_error_kind {
    CLIENT_MISTAKE, /* a bad URL, a bad certificate or a peer that speaks something else */
    CLIENT_OUTAGE   /* the server or the network is down, which waiting may mend */
} client_error_kind;

/* Sets `error` to a mistake. Returns FALSE. */
static inline gboolean client_fail(GError **error, const char *cause)
{
    g_set_error_literal(error, CLIENT_ERROR, CLIENT_MISTAKE, cause);
    return FALSE;
}

#endif
