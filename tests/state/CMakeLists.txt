foreach(name state_bad_file state_durable state_failure state_restart)
  ration_unit_test(${name} ration-engine-static PkgConfig::glib PkgConfig::sqlite PkgConfig::uv
                   PkgConfig::sodium)
endforeach()

# These make thousands of commits, and none depends on a flush being real.
set_tests_properties(state_durable state_restart PROPERTIES ENVIRONMENT TMPDIR=/dev/shm)
