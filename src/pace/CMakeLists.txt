add_library(ration-pace STATIC
  meter.c pump.c queue.c redis_source.c schedule.c share.c source.c streams.c)
target_link_libraries(ration-pace PUBLIC ration-figures ration-protocol ration-engine-static)
