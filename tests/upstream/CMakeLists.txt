foreach(name twin model shares flood)
  ration_unit_test(upstream_${name} ration-script-rig ration-model PkgConfig::uv PkgConfig::sqlite)
  set_tests_properties(upstream_${name} PROPERTIES ENVIRONMENT TMPDIR=/dev/shm)
endforeach()
