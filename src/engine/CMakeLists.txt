ration_part(adaptation OBJECT adaptation)
ration_part(explain OBJECT explain PkgConfig::glib PkgConfig::sodium)
ration_part(overrides OBJECT overrides PkgConfig::glib PkgConfig::sodium Threads::Threads)
ration_part(replica OBJECT replica PkgConfig::glib Threads::Threads)
ration_part(tables OBJECT tables PkgConfig::glib Threads::Threads)
ration_part(engine-objects OBJECT . PkgConfig::glib PkgConfig::sodium PkgConfig::uv
            Threads::Threads)

# libration exports none of its insides, so the shared engine has its own copy of them.
ration_library(ration-engine
  ration-explain ration-engine-objects ration-overrides ration-tables ration-replica
  ration-adaptation ration-lease ration-standby ration-redis ration-script ration-redis-client
  ration-journal ration-memory-store ration-store ration-policy ration-io ration-yaml ration-quantity
  ration-csv ration-text)
target_link_libraries(ration-engine PUBLIC ration
                                    PRIVATE ration-base ration-algorithm ration-memory)
target_link_libraries(ration-engine-static PUBLIC ration-static $<BUILD_INTERFACE:PkgConfig::glib>)
