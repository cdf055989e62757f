ration_unit_test(records ration-script-rig PkgConfig::uv PkgConfig::sqlite)
