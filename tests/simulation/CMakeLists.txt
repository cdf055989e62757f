# Loaded into redis-server, which has no sanitizer.
add_library(simulation-redis-clock MODULE redis_clock.c)
target_compile_options(simulation-redis-clock PRIVATE -fno-sanitize=all)
target_link_options(simulation-redis-clock PRIVATE -fno-sanitize=all)

ration_unit_test(simulation ration-script-rig PkgConfig::uv m)
target_sources(simulation_test PRIVATE bans.c cases.c history.c ledger.c machine.c plan.c proxy.c
                                       story.c tally.c)
set(redis_clock $<TARGET_FILE:simulation-redis-clock>)
add_dependencies(simulation_test simulation-redis-clock)
if(CMAKE_CROSSCOMPILING) # redis-server is still this machine's
  set(redis_clock ${CMAKE_CURRENT_BINARY_DIR}/native_redis_clock.so)
  add_custom_command(OUTPUT ${redis_clock} DEPENDS redis_clock.c VERBATIM
    COMMAND cc -O2 -shared -fPIC -o ${redis_clock} ${CMAKE_CURRENT_SOURCE_DIR}/redis_clock.c)
  target_sources(simulation_test PRIVATE ${redis_clock})
endif()
target_compile_definitions(simulation_test PRIVATE REDIS_CLOCK="${redis_clock}")

# The calls that machine.c stands in for.
foreach(name open pthread_cond_broadcast pthread_cond_clockwait pthread_cond_signal pthread_cond_wait
        pthread_create pthread_join pthread_mutex_lock randombytes_buf sem_timedwait sem_wait uv_run)
  target_link_options(simulation_test PRIVATE LINKER:--wrap=${name})
endforeach()
