ration_unit_test(tls ration-io)
