# Loaded into redis-server, which has no sanitizer.
add_library(simulation-redis-clock MODULE redis_clock.c)
target_compile_options(simulation-redis-clock PRIVATE -fno-sanitize=all)
target_link_options(simulation-redis-clock PRIVATE -fno-sanitize=all)

ration_unit_test(simulation ration-script-rig PkgConfig::uv m)
target_sources(simulation_test PRIVATE bans.c cases.c history.c ledger.c machine.c plan.c proxy.c
                                       story.c tally.c)
target_compile_definitions(simulation_test
                           PRIVATE REDIS_CLOCK="$<TARGET_FILE:simulation-redis-clock>")
add_dependencies(simulation_test simulation-redis-clock)

# The calls that machine.c stands in for.
foreach(name open pthread_cond_broadcast pthread_cond_clockwait pthread_cond_signal pthread_cond_wait
        pthread_create pthread_join pthread_mutex_lock randombytes_buf sem_timedwait sem_wait uv_run)
  target_link_options(simulation_test PRIVATE LINKER:--wrap=${name})
endforeach()
