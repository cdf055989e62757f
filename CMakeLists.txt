cmake_minimum_required(VERSION 3.21)

file(STRINGS include/ration/ration.h version_line REGEX "define RATION_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(ration VERSION ${version} LANGUAGES C)

option(RATION_ENGINE "Build libration-engine and the ration program too" ON)
option(RATION_TESTS "Build the tests and examples" OFF)
option(RATION_BENCH "Build the benchmark programs" OFF)
option(RATION_WERROR "Treat warnings as errors" OFF)
set(RATION_SANITIZE "" CACHE STRING "A value for -fsanitize, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -fno-semantic-interposition $<$<BOOL:${RATION_WERROR}>:-Werror>)
# Joining a struct's fields into vector loads stalls on the narrow stores just before them.
add_compile_options(-fno-tree-slp-vectorize)
if(RATION_SANITIZE)
  add_compile_options(-fsanitize=${RATION_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${RATION_SANITIZE})
endif()
include_directories(include src)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)

# Defines `name` (shared) and `name`-static from object libraries.
function(ration_library name)
  add_library(${name} SHARED)
  add_library(${name}-static STATIC)
  foreach(target ${name} ${name}-static)
    target_link_libraries(${target} PRIVATE ${ARGN})
    target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include)
    set_target_properties(${target} PROPERTIES
      OUTPUT_NAME ${name}
      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  endforeach()
  set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endfunction()

# Each folder may use those above it in this list, and none below.
add_subdirectory(src/base)
add_subdirectory(src/algorithm)
add_subdirectory(src/memory)
add_subdirectory(src/limiter)

if(RATION_ENGINE)
  pkg_check_modules(glib REQUIRED IMPORTED_TARGET glib-2.0)
  pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
  pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
  pkg_check_modules(uv REQUIRED IMPORTED_TARGET libuv)
  foreach(folder policy adaptive io redis script override remote state engine net protocol resp
                 envoy monitor admin server figures scenario replay pace cli)
    add_subdirectory(src/${folder})
  endforeach()
endif()

if(RATION_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()

if(RATION_BENCH)
  add_subdirectory(bench)
endif()
