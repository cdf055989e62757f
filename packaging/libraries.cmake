# Installs the libraries and their headers, with the files by which pkg-config and CMake find them.
#
# The headers include no other library's, so the installed files name dependencies only as linker
# flags for the static libraries. A user of the shared ones then needs no further -dev package.

# A library's path as the -L and -l flags that find it, shared or static.
function(ration_flags_of_path path result)
  cmake_path(GET path PARENT_PATH folder)
  cmake_path(GET path STEM stem)
  string(REGEX REPLACE "^lib" "-l" flags ${stem})
  if(NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    list(PREPEND flags -L${folder})
  endif()
  set(${result} ${flags} PARENT_SCOPE)
endfunction()

# The flags for what the parts of the library `name` link. `kind` is LDFLAGS, or STATIC_LDFLAGS to
# include what those libraries link in turn.
function(ration_dependency_flags name kind result)
  set(flags "")
  get_target_property(parts ${name} RATION_PARTS)
  foreach(part IN LISTS parts)
    get_property(libraries TARGET ${part} PROPERTY INTERFACE_LINK_LIBRARIES)
    foreach(library IN LISTS libraries)
      if(library STREQUAL PkgConfig::sodium AND sodium_LIBRARY)
        set(library ${sodium_LIBRARY})
      endif()
      if(library MATCHES "^PkgConfig::(.+)")
        list(APPEND flags ${${CMAKE_MATCH_1}_${kind}})
      elseif(IS_ABSOLUTE ${library})
        ration_flags_of_path(${library} path_flags)
        list(APPEND flags ${path_flags})
      endif()
    endforeach()
  endforeach()
  foreach(folder IN LISTS CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    list(REMOVE_ITEM flags -L${folder})
  endforeach()
  # A library must follow its last user.
  list(APPEND flags -lm -pthread)
  list(REVERSE flags)
  list(REMOVE_DUPLICATES flags)
  list(REVERSE flags)
  set(${result} ${flags} PARENT_SCOPE)
endfunction()

# The paths start from the file's own folder, so that the prefix can be moved.
function(ration_install_pkg_config name description requires)
  ration_dependency_flags(${name} STATIC_LDFLAGS flags)
  list(JOIN flags " " flags)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR
             BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE to_headers)
  configure_file(library.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

function(ration_install_library name headers description requires)
  ration_dependency_flags(${name} LDFLAGS flags)
  target_link_libraries(${name}-static INTERFACE "$<INSTALL_INTERFACE:${flags}>")
  install(TARGETS ${name} ${name}-static EXPORT ration
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  list(TRANSFORM headers PREPEND ../include/ration/)
  install(FILES ${headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/ration)
  ration_install_pkg_config(${name} ${description} "${requires}")
endfunction()

ration_install_library(ration ration.h "Exact rate limits inside one process" "")

if(RATION_ENGINE)
  # Where libuv's archive has a name of its own, as in Debian, it has a module of its own too.
  pkg_check_modules(uv_archive QUIET libuv-static)
  if(uv_archive_FOUND)
    set(uv_STATIC_LDFLAGS ${uv_archive_STATIC_LDFLAGS})
  endif()
  ration_install_library(ration-engine "${engine_headers}"
                         "A whole rate limit policy, decided in process"
                         "ration = ${PROJECT_VERSION}")
  # A program's own search path does not serve the libraries that it loads.
  set_property(TARGET ration-engine APPEND PROPERTY INSTALL_RPATH $ORIGIN)
endif()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(ration-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT ration NAMESPACE ration:: FILE ration-targets.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/ration)
install(FILES ration-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/ration-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/ration)
