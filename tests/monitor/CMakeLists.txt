foreach(name monitor shares)
  ration_unit_test(${name} ration-monitor)
  if(NOT RATION_SANITIZE) # a sanitizer brings its own malloc
    target_compile_definitions(${name}_test PRIVATE COUNTS_ALLOCATIONS)
  endif()
endforeach()
