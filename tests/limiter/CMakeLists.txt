ration_unit_test(api ration)
ration_unit_test(memory ration)
ration_unit_test(property ration ration-model)
ration_unit_test(race ration)
ration_unit_test(wait ration)

ration_unit_test(allocation ration-static
                 -Wl,--wrap=malloc,--wrap=aligned_alloc,--wrap=realloc,--wrap=free)
ration_unit_test(clock ration-static -Wl,--wrap=clock_gettime)
ration_unit_test(siphash ration-static PkgConfig::sodium)
