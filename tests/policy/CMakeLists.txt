add_library(ration-policy-fixtures STATIC fixtures.c)
target_include_directories(ration-policy-fixtures PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(ration-policy-fixtures PUBLIC ration-engine-static PkgConfig::cmocka)

foreach(name calendar document index lookup matching mistakes policy quantity selection upstream)
  ration_unit_test(${name} ration-policy-fixtures)
endforeach()
