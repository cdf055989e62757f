# Defines ration::ration and ration::ration-static, and where the engine was built,
# ration::ration-engine and ration::ration-engine-static.
include("${CMAKE_CURRENT_LIST_DIR}/ration-targets.cmake")
