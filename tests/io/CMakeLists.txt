ration_unit_test(cpus ration-server)
ration_unit_test(tls ration-io)
