add_library(ration-redis OBJECT
  alarm.c calls.c client.c handshake.c link.c node.c reader.c sentinel.c settings.c
  stream.c topology.c url.c)
target_link_libraries(ration-redis PUBLIC PkgConfig::glib PkgConfig::uv PkgConfig::hiredis)
