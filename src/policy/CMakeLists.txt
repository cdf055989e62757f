# libunistring ships no pkg-config file.
find_path(unistring_INCLUDE_DIR unicase.h REQUIRED)
find_library(unistring_LIBRARY unistring REQUIRED)
pkg_check_modules(maxminddb REQUIRED IMPORTED_TARGET libmaxminddb)

ration_part(policy OBJECT . PkgConfig::glib PkgConfig::yaml PkgConfig::maxminddb
            ${unistring_LIBRARY})
target_include_directories(ration-policy PRIVATE ${unistring_INCLUDE_DIR})
