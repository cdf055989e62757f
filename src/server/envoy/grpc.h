/* The rate limit service and the health service over gRPC, as a protocol for net. */
#ifndef RATION_SERVER_ENVOY_GRPC_H
#define RATION_SERVER_ENVOY_GRPC_H

#include "server/envoy/service.h"

/* What the sessions of one thread share, and the context for grpc_protocol's `open`. */
typedef struct grpc_context grpc_context;

grpc_context *grpc_context_new(const envoy_settings *settings, decider *thread_decider);
void grpc_context_free(grpc_context *context);

extern const net_protocol grpc_protocol;

#endif
