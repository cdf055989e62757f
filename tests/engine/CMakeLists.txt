ration_unit_test(adaptive ration-engine PkgConfig::glib m)
ration_unit_test(capacity ration-engine)
ration_unit_test(contention ration-engine)
ration_unit_test(direct ration-engine)
ration_unit_test(engine ration-engine PkgConfig::glib)
ration_unit_test(explain ration-engine)
ration_unit_test(fork ration-engine)
ration_unit_test(override ration-engine PkgConfig::glib)
ration_unit_test(override_index ration-engine-static)
ration_unit_test(policies ration-engine ration-model PkgConfig::glib)

if(NOT RATION_SANITIZE) # a sanitizer brings its own malloc
  ration_unit_test(steady_state ration-engine)
endif()
