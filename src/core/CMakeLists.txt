ration_part(base OBJECT base)
ration_part(algorithm OBJECT algorithm)
ration_part(memory OBJECT memory PkgConfig::sodium)
ration_part(limiter OBJECT limiter PkgConfig::sodium)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(ration-limiter PRIVATE -mcx16) # the bucket's double-word swap
endif()

ration_library(ration ration-base ration-algorithm ration-memory ration-limiter)
