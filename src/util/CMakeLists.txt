pkg_check_modules(openssl REQUIRED IMPORTED_TARGET openssl>=3)

ration_part(text OBJECT text PkgConfig::glib)
ration_part(quantity OBJECT quantity PkgConfig::glib)
ration_part(yaml OBJECT yaml PkgConfig::glib PkgConfig::yaml)
ration_part(figures STATIC figures PkgConfig::glib)
ration_part(io OBJECT io PkgConfig::glib PkgConfig::uv PkgConfig::openssl Threads::Threads)
