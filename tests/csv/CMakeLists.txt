ration_unit_test(csv ration-engine-static)
