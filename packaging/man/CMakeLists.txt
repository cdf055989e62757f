find_program(LOWDOWN lowdown)
if(NOT LOWDOWN)
  message(WARNING "lowdown is missing, so no man pages will be built or installed")
  return()
endif()

set(headers ration.h)
if(RATION_ENGINE)
  list(APPEND headers engine.h ${engine_headers})
  list(REMOVE_DUPLICATES headers)
endif()
list(JOIN headers " " header_words)
list(TRANSFORM headers PREPEND ${PROJECT_SOURCE_DIR}/include/ration/)

# The program's pages come from running it, which a build for another machine cannot do.
set(program "")
if(RATION_CLI AND NOT CMAKE_CROSSCOMPILING)
  set(program $<TARGET_FILE:ration-cli>)
endif()

add_custom_command(OUTPUT generated
  COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/generate pages ${PROJECT_VERSION} ${header_words} ${program}
  COMMAND ${CMAKE_COMMAND} -E touch generated
  DEPENDS generate help.sed tables.awk ${headers} ${program}
          ${PROJECT_SOURCE_DIR}/docs/c-api.md ${PROJECT_SOURCE_DIR}/docs/policy.md
  COMMENT "Writing the man pages"
  VERBATIM)
add_custom_target(ration-man ALL DEPENDS generated)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/pages/ TYPE MAN)
