/* What commands have made of a connection, for the process that serves it next. */
#ifndef RATION_SERVER_RESP_LUGGAGE_H
#define RATION_SERVER_RESP_LUGGAGE_H

#include "server/resp/call.h"

void resp_client_pack(const resp_client *client, GVariantDict *state);

/* Into a client that has just been reset. */
void resp_client_unpack(resp_client *client, GVariantDict *state);

#endif
