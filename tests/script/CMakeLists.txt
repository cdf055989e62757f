add_library(ration-script-rig STATIC rig.c)
target_include_directories(ration-script-rig PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(ration-script-rig PUBLIC ration-engine-static PkgConfig::hiredis
                                               PkgConfig::cmocka)

foreach(name faults keys twin undo)
  ration_unit_test(script_${name} ration-script-rig ration-script)
endforeach()
