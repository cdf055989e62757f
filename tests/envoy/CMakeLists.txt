ration_unit_test(envoy_config ration-envoy)
ration_unit_test(envoy_service ration-envoy)
ration_unit_test(grpc_session ration-envoy)
target_link_options(grpc_session_test PRIVATE
  LINKER:--wrap=g_get_monotonic_time LINKER:--wrap=ration_engine_submit_piece)
if(NOT RATION_SANITIZE) # a sanitizer brings its own malloc
  target_compile_definitions(grpc_session_test PRIVATE COUNTS_ALLOCATIONS)
endif()
