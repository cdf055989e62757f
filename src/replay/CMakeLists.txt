include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET zlib)

add_library(ration-replay STATIC
  charts.c entry.c fields.c formats.c json_line.c lines.c log_file.c merge.c notes.c
  order.c page.c pattern.c progress.c replay.c results.c simulation.c skipped.c study.c
  study_results.c suggest.c tally.c text.c timeline.c timestamp.c trace.c view.c)
ration_embed(ration-replay replay_style page.css)
target_link_libraries(ration-replay PUBLIC ration-figures ration-protocol ration-engine-static
                                           PkgConfig::jansson PkgConfig::zlib)
