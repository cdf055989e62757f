pkg_check_modules(zlib REQUIRED IMPORTED_TARGET zlib)

ration_part(client STATIC client ration-net ration-curl)
ration_part(scenario STATIC scenario ration-request ration-rows)
ration_part(replay-log STATIC replay/log ration-request ration-rows PkgConfig::zlib)
ration_part(replay STATIC replay ration-figures ration-replay-log)
ration_embed(ration-replay replay_style replay/page.css)
ration_part(pace STATIC pace ration-figures ration-request)

file(GLOB sources CONFIGURE_DEPENDS cli/*.c)
add_executable(ration-cli ${sources})
target_link_libraries(ration-cli PRIVATE
  ration-server ration-client ration-pace ration-replay ration-scenario PkgConfig::hiredis)
set_target_properties(ration-cli PROPERTIES
  OUTPUT_NAME ration
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
