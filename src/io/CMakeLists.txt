pkg_check_modules(openssl REQUIRED IMPORTED_TARGET openssl>=3)

add_library(ration-io OBJECT mailbox.c secret_file.c thread.c tls.c)
target_link_libraries(ration-io PUBLIC PkgConfig::glib PkgConfig::uv PkgConfig::openssl
                                       Threads::Threads)
