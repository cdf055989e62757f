ration_unit_test(records ration-script-rig PkgConfig::uv PkgConfig::sqlite)
ration_unit_test(conformance ration-script-rig PkgConfig::uv PkgConfig::sqlite)
target_sources(conformance_test PRIVATE rig.c)
set_tests_properties(conformance PROPERTIES ENVIRONMENT TMPDIR=/dev/shm) # no flush need be real
