ration_unit_test(redis_client ration-redis-client ration-io)
ration_unit_test(redis_url ration-redis-client ration-io)
ration_unit_test(redis_engine ration-script-rig)
