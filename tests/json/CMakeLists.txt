ration_unit_test(json_reader ration-json ration-engine-static PkgConfig::jansson)
