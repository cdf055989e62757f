/* grpc.health.v1.Health. Like /healthz, it needs no token. */
#include "server/envoy/grpc_session.h"

void grpc_health_serve(grpc_stream *stream)
{
    const Rls__HealthRequest *request = grpc_unpack(stream, &rls__health_request__descriptor);
    if (!request)
        return;
    ration_text service = envoy_text(request->service);
    bool is_known = !service.size || rn_text_is(service, "ratelimit");
    bool is_watch = stream->head.method == GRPC_HEALTH_WATCH;
    if (!is_known && !is_watch) {
        grpc_refuse(stream, GRPC_NOT_FOUND, "unknown service %s; ask for \"ratelimit\" or \"\"",
                    rn_quote(service).text);
        return;
    }
    bool draining = stream->session->draining;
    Rls__HealthResponse response = RLS__HEALTH_RESPONSE__INIT;
    response.status = !is_known  ? RLS__HEALTH__SERVICE_UNKNOWN
                      : draining ? RLS__HEALTH__NOT_SERVING
                                 : RLS__HEALTH__SERVING;
    stream->stays_open = is_watch && !stream->session->has_notice;
    grpc_reply(stream, &response.base);
}

void grpc_health_end_watches(grpc_session *session)
{
    Rls__HealthResponse response = RLS__HEALTH_RESPONSE__INIT;
    response.status = session->draining ? RLS__HEALTH__NOT_SERVING : RLS__HEALTH__SERVING;
    while (session->watchers.head)
        grpc_reply_again(session->watchers.head->data, &response.base);
}
