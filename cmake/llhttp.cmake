# Defines the target ration-llhttp. Debian 13 packages llhttp as a library. Debian 12 has only its
# generated C sources, in node-llhttp.
include_guard(GLOBAL)

pkg_check_modules(llhttp QUIET IMPORTED_TARGET GLOBAL libllhttp)
if(llhttp_FOUND)
  add_library(ration-llhttp ALIAS PkgConfig::llhttp)
  return()
endif()

# Sources suit any processor, so a cross build takes this machine's too.
set(only_there NO_DEFAULT_PATH CMAKE_FIND_ROOT_PATH_BOTH)
find_path(LLHTTP_SOURCE_DIR llhttp.c PATHS /usr/share/llhttp ${only_there})
find_path(LLHTTP_HEADER_DIR llhttp.h PATHS /usr/share/include/llhttp ${only_there})
if(NOT LLHTTP_SOURCE_DIR OR NOT LLHTTP_HEADER_DIR)
  message(FATAL_ERROR "llhttp is missing: install libllhttp-dev, or node-llhttp on Debian 12")
endif()

add_library(ration-llhttp STATIC
  ${LLHTTP_SOURCE_DIR}/api.c ${LLHTTP_SOURCE_DIR}/http.c ${LLHTTP_SOURCE_DIR}/llhttp.c)
target_include_directories(ration-llhttp SYSTEM PUBLIC ${LLHTTP_HEADER_DIR})
target_compile_definitions(ration-llhttp PUBLIC LLHTTP_STRICT_MODE=1)
target_compile_options(ration-llhttp PRIVATE -w)
set_target_properties(ration-llhttp PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
