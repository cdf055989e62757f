ration_unit_test(json_reader ration-json ration-engine-static PkgConfig::jansson)
ration_unit_test(json_writer ration-request)
