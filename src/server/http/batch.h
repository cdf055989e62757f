/* POST /v1/batch, plain or with each item answered as if it had come alone. */
#ifndef RATION_SERVER_HTTP_BATCH_H
#define RATION_SERVER_HTTP_BATCH_H

#include "server/http/route.h"
#include "server/request/input.h"

void http_batch_serve(http_exchange *exchange, request_reader *reader, ration_text json);
void http_batch_finish(http_exchange *exchange);

#endif
