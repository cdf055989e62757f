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

# The program's pages come from running it, for which a cross build needs an emulator.
set(program "")
set(command "")
if(RATION_CLI AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
  set(program $<TARGET_FILE:ration-cli>)
  set(command ${CMAKE_CROSSCOMPILING_EMULATOR} ${program})
endif()

add_custom_command(OUTPUT generated
  COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/generate pages ${PROJECT_VERSION} ${header_words} ${command}
  COMMAND ${CMAKE_COMMAND} -E touch generated
  DEPENDS generate help.sed tables.awk ${headers} ${program}
          ${PROJECT_SOURCE_DIR}/docs/c-api.md ${PROJECT_SOURCE_DIR}/docs/policy.md
  COMMENT "Writing the man pages"
  VERBATIM)
add_custom_target(ration-man ALL DEPENDS generated)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/pages/ TYPE MAN)
