# ration_library(name part...) defines the public library `name`, as the targets `name` (shared) and
# `name`-static, from object libraries. Users know both by their aliases under ration::.
function(ration_library name)
  add_library(${name} SHARED)
  add_library(${name}-static STATIC)
  foreach(target ${name} ${name}-static)
    add_library(ration::${target} ALIAS ${target})
    foreach(part IN LISTS ARGN)
      target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:${part}>)
    endforeach()
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    set_target_properties(${target} PROPERTIES
      RATION_PARTS "${ARGN}"
      OUTPUT_NAME ${name}
      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  endforeach()
  set_target_properties(${name} PROPERTIES
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR})
endfunction()

# ration_part(name OBJECT|STATIC folder library...) makes the target ration-`name` from the C files
# of a folder, and links the libraries to it and to its users.
function(ration_part name kind folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(ration-${name} ${kind} ${sources})
  if(ARGN)
    target_link_libraries(ration-${name} PUBLIC ${ARGN})
  endif()
endfunction()
