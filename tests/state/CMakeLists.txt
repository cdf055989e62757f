foreach(name state_bad_file state_durable state_failure state_restart state_saving)
  ration_unit_test(${name} ration-engine-static PkgConfig::glib PkgConfig::sqlite PkgConfig::uv
                   PkgConfig::sodium)
endforeach()
ration_unit_test(state_clock ration-engine-static PkgConfig::glib PkgConfig::sqlite PkgConfig::uv
                 PkgConfig::sodium -Wl,--wrap=clock_gettime,--wrap=g_file_get_contents)

# These make thousands of commits, and none depends on a flush being real.
set_tests_properties(state_durable state_restart state_saving state_clock
                     PROPERTIES ENVIRONMENT TMPDIR=/dev/shm)
