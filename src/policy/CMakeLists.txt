# libunistring ships no pkg-config file.
find_path(unistring_INCLUDE_DIR unicase.h REQUIRED)
find_library(unistring_LIBRARY unistring REQUIRED)
pkg_check_modules(maxminddb REQUIRED IMPORTED_TARGET libmaxminddb)

add_library(ration-policy OBJECT
  address.c calendar.c countries.c document.c index.c key_text.c mistakes.c node.c pairs.c
  patterns.c policy.c quantity.c read_adaptive.c read_attributes.c read_condition.c read_lookup.c
  read_policy.c read_rule.c read_tiers.c request.c scanner.c selection.c sources.c syntax.c text.c
  tree.c value.c)
target_include_directories(ration-policy PRIVATE ${unistring_INCLUDE_DIR})
target_link_libraries(ration-policy PUBLIC PkgConfig::glib PkgConfig::yaml PkgConfig::maxminddb
                                           ${unistring_LIBRARY})
