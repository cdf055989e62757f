find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# A cmocka program from `name`_test.c in the calling folder, linked with the other arguments.
function(ration_unit_test name)
  add_executable(${name}_test ${name}_test.c)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE PkgConfig::cmocka Threads::Threads ${ARGN})
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

add_library(ration-model STATIC support/model.c)
target_include_directories(ration-model PRIVATE .)

add_subdirectory(limiter)
if(NOT RATION_ENGINE)
  return()
endif()

if(RATION_SANITIZE STREQUAL thread)
  target_sources(ration-cli PRIVATE support/tsan_close.c)
endif()

foreach(folder policy csv json io redis script state store engine protocol resp envoy monitor
        pace plans upstream simulation)
  add_subdirectory(${folder})
endforeach()

# It needs clang, and fuzz/run builds it.
add_subdirectory(fuzz EXCLUDE_FROM_ALL)
