foreach(name history billing_year repeats)
  ration_unit_test(${name} ration-script-rig PkgConfig::uv PkgConfig::sqlite)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT TMPDIR=/dev/shm) # no flush need be real
endforeach()
