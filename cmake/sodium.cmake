# libration builds without pkg-config, so its one dependency is found by name. The target is named
# like those of the other dependencies, and a parent project may have made it already.
if(NOT TARGET PkgConfig::sodium)
  find_path(sodium_INCLUDE_DIR sodium.h)
  find_library(sodium_LIBRARY sodium)
  if(NOT sodium_INCLUDE_DIR OR NOT sodium_LIBRARY)
    message(FATAL_ERROR "libsodium is missing: install libsodium-dev, or set CMAKE_PREFIX_PATH")
  endif()
  add_library(PkgConfig::sodium INTERFACE IMPORTED)
  target_include_directories(PkgConfig::sodium INTERFACE ${sodium_INCLUDE_DIR})
  target_link_libraries(PkgConfig::sodium INTERFACE ${sodium_LIBRARY})
endif()
