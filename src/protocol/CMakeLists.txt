include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/llhttp.cmake)

add_library(ration-protocol STATIC
  answer_json.c decider.c forwarded.c forwarded_ip.c http.c http_api.c http_exchange.c http_guard.c
  http_job.c http_message.c http_reply.c http_router.c json_arena.c json_input.c limits_json.c
  pairs.c problem.c proxy_auth.c rate_headers.c request_fields.c request_form.c request_json.c
  request_list.c text.c)
ration_embed(ration-protocol openapi_json openapi.json)
target_link_libraries(ration-protocol PUBLIC
  ration-engine-static ration-net ration-llhttp PkgConfig::glib PkgConfig::jansson
  PkgConfig::sodium)
