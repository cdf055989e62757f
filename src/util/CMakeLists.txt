pkg_check_modules(openssl REQUIRED IMPORTED_TARGET openssl>=3)

add_library(ration-text OBJECT text/base64url.c text/dictionary.c text/names.c text/text.c)
target_link_libraries(ration-text PUBLIC PkgConfig::glib PkgConfig::sodium)
add_library(ration-append STATIC text/append.c) # only the program needs it
target_link_libraries(ration-append PUBLIC ration-engine-static)
ration_part(quantity OBJECT quantity PkgConfig::glib)
ration_part(yaml OBJECT yaml PkgConfig::glib PkgConfig::yaml)
ration_part(figures STATIC figures PkgConfig::glib)
ration_part(json STATIC json PkgConfig::glib)
ration_part(io OBJECT io PkgConfig::glib PkgConfig::uv PkgConfig::openssl Threads::Threads)

# libcsv ships no pkg-config file.
find_library(csv_LIBRARY csv REQUIRED)
ration_part(csv OBJECT csv PkgConfig::glib ${csv_LIBRARY})
