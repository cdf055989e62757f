ration_unit_test(csv ration-csv)
