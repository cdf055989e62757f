add_library(ration-remote OBJECT batcher.c board.c lease.c lease_keeper.c lease_terms.c remote.c)
target_link_libraries(ration-remote PUBLIC PkgConfig::glib PkgConfig::sodium PkgConfig::uv)
