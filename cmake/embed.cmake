# ration_embed(target symbol file...) gives the target `const char symbol[]`, which holds the files
# one after another and then a NUL. The build runs this same file as a script to write the C source.

if(CMAKE_SCRIPT_MODE_FILE)
  set(hex "")
  foreach(input IN LISTS inputs)
    file(READ ${input} part HEX)
    string(APPEND hex "${part}")
  endforeach()
  string(REPEAT "." 32 line)
  string(REGEX REPLACE "(${line})" "\\1\n" hex "${hex}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "'\\\\x\\1'," bytes "${hex}")
  file(WRITE ${output} "const char ${symbol}[] = {\n${bytes}0};\n")
  return()
endif()

function(ration_embed target symbol)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  set(inputs "")
  foreach(input IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH input)
    list(APPEND inputs ${input})
  endforeach()
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -Dsymbol=${symbol} "-Dinputs=${inputs}" -Doutput=${output}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${inputs} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
