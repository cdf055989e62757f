/* The proto3 JSON mapping, as far as rls.proto needs it. */
#ifndef RATION_SERVER_ENVOY_PROTO_JSON_H
#define RATION_SERVER_ENVOY_PROTO_JSON_H

#include "server/envoy/arena.h"
#include "server/request/problem.h"

#include <rls.pb-c.h>

/* Resets the arena and puts the request there. NULL on a problem. */
Rls__Request *proto_json_read(ration_text json, envoy_arena *arena, request_problem *problem);

void proto_json_append(GString *out, const Rls__Response *response);

#endif
