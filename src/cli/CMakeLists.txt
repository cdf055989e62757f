pkg_check_modules(gio REQUIRED IMPORTED_TARGET gio-unix-2.0)

add_executable(ration-cli
  admin_client.c admin_text.c check.c client_stream.c docs.c docs_page.c explain.c form.c
  http_client.c lint.c lint_envoy.c main.c markdown.c options.c override.c pace.c pace_http.c
  pace_resp.c peak.c phrases.c replay.c report.c secret.c serve.c table.c test.c)
target_link_libraries(ration-cli PRIVATE
  ration-server ration-envoy ration-protocol ration-pace ration-replay ration-scenario
  ration-engine-static PkgConfig::gio PkgConfig::hiredis)
set_target_properties(ration-cli PROPERTIES
  OUTPUT_NAME ration
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
