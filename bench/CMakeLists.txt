add_library(bench-harness STATIC programs/job.c programs/keyed.c programs/timing.c)
target_include_directories(bench-harness PUBLIC programs)
target_link_libraries(bench-harness PUBLIC Threads::Threads)

# Programs link the shared libraries, which is what -lration gives.
function(ration_benchmark name library)
  add_executable(bench-${name} programs/${name}.c)
  target_link_libraries(bench-${name} PRIVATE bench-harness ${library})
endfunction()

ration_benchmark(bucket ration)
ration_benchmark(limiter ration)
if(RATION_ENGINE)
  ration_benchmark(engine ration-engine)
  ration_benchmark(plans ration-engine)
  ration_benchmark(rules ration-engine)
  ration_benchmark(shared ration-engine)
  ration_benchmark(tables ration-engine)
  add_executable(bench-new-keys load/new_keys.c)
  target_link_libraries(bench-new-keys PRIVATE PkgConfig::glib)
endif()

set(RATION_BENCH_FOLLY "" CACHE PATH "Where folly is installed; empty leaves that peer out")
if(RATION_BENCH_FOLLY)
  enable_language(CXX)
  add_executable(bench-folly peers/folly.cpp)
  # The project's warning flags are for C.
  set_target_properties(bench-folly PROPERTIES CXX_STANDARD 20 COMPILE_OPTIONS "-Wall;-Wextra")
  target_compile_definitions(bench-folly PRIVATE GLOG_USE_GLOG_EXPORT)
  target_include_directories(bench-folly SYSTEM PRIVATE ${RATION_BENCH_FOLLY}/include)
  # folly may need a newer libstdc++ than the compiler's, and then has it in its own folder.
  target_link_directories(bench-folly PRIVATE ${RATION_BENCH_FOLLY}/lib)
  target_link_libraries(bench-folly PRIVATE bench-harness folly glog)
endif()
