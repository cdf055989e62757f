add_library(protocol-rig OBJECT rig.c)
target_include_directories(protocol-rig PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(protocol-rig PUBLIC ration-http PkgConfig::cmocka)
target_link_options(protocol-rig INTERFACE LINKER:--wrap=uv_now LINKER:--wrap=ration_engine_submit_piece)

foreach(name auth own_routes pending routes timeout unsent_budget)
  ration_unit_test(${name} protocol-rig)
endforeach()
if(NOT RATION_SANITIZE) # a sanitizer brings its own malloc
  target_compile_definitions(auth_test PRIVATE COUNTS_ALLOCATIONS)
endif()
ration_unit_test(listener ration-http)
