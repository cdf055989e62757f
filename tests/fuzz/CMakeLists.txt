add_library(ration-fuzz-files STATIC files.c)
target_include_directories(ration-fuzz-files PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(ration-fuzz-files PUBLIC PkgConfig::glib)

add_library(ration-fuzz-rig STATIC rig.c)
target_link_libraries(ration-fuzz-rig PUBLIC ration-fuzz-files ration-envoy)
target_link_options(ration-fuzz-rig INTERFACE
  -Wl,--wrap=time,--wrap=g_get_monotonic_time,--wrap=uv_timer_start
  -Wl,--wrap=envoy_arena_init,--wrap=envoy_arena_destroy)

add_custom_target(fuzzers)

# A libFuzzer program from `name`_fuzz.c, linked with the other arguments.
function(ration_fuzz_target name)
  add_executable(${name}_fuzz ${name}_fuzz.c)
  target_include_directories(${name}_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_fuzz PRIVATE ${ARGN})
  target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name}_fuzz)
endfunction()

ration_fuzz_target(quantity ration-engine-static)
ration_fuzz_target(json ration-json PkgConfig::jansson)
ration_fuzz_target(policy ration-fuzz-files ration-scenario ration-envoy
  -Wl,--wrap=rn_document_load,--wrap=rn_document_load_lookup,--wrap=rn_countries_load
  -Wl,--wrap=rn_read_lookup_file)
ration_fuzz_target(resp ration-fuzz-rig ration-resp)
ration_fuzz_target(grpc ration-fuzz-rig)
ration_fuzz_target(forwarded ration-http)
ration_fuzz_target(log ration-fuzz-files ration-replay)
ration_fuzz_target(http ration-fuzz-rig)
ration_fuzz_target(store ration-engine-static -Wl,--wrap=fopen)
