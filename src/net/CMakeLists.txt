add_library(ration-net STATIC address.c budget.c connection.c listener.c loop.c secure.c)
target_link_libraries(ration-net PUBLIC ration-engine-static PkgConfig::uv PkgConfig::glib Threads::Threads)
