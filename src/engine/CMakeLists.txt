add_library(ration-engine-objects OBJECT
  counter.c decide.c decision.c durable.c engine.c fallback.c generation.c local.c message.c pending.c
  saving.c sharing.c terms.c ticket.c)
target_link_libraries(ration-engine-objects PUBLIC PkgConfig::glib PkgConfig::sodium PkgConfig::uv
                                                   Threads::Threads)

# libration exports none of its insides, so the shared engine has its own copy of them.
ration_library(ration-engine ration-engine-objects ration-policy ration-remote ration-script
               ration-adaptive ration-override ration-state
               ration-redis ration-io)
target_link_libraries(ration-engine PUBLIC ration
                                    PRIVATE ration-base ration-algorithm ration-memory)
target_link_libraries(ration-engine-static PUBLIC ration-static $<BUILD_INTERFACE:PkgConfig::glib>)
