ration_part(script OBJECT . PkgConfig::glib PkgConfig::sodium)

# Redis takes a script as one text and has no `require`. So main.lua comes after `find_module`,
# which gives each module as a function. A table of them would be built anew in every call.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.lua)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${modules})
list(TRANSFORM modules REPLACE "\\.lua$" "")
set(early lifetime fetch jobs quick_jobs other_types epoch) # the commonest are found first
list(REMOVE_ITEM modules main heartbeat quick_check ${early})

set(script "local function find_module(name)\n")
foreach(module IN LISTS early modules)
  file(READ ${module}.lua text)
  string(APPEND script "if name == '${module}' then return function(...)\n${text}end end\n")
endforeach()
file(READ main.lua text)
string(APPEND script "end\n${text}")

# What quick_check.lua has between its arguments and its `return` takes the place of each call.
file(READ quick_check.lua text)
string(REGEX MATCH "local charged, lasts\n.*\nend" text "${text}")
string(REGEX REPLACE "local charged, lasts = find_module\\(\"quick_check\"\\)\\([^)]*\\)" "${text}"
                     script "${script}")

file(CONFIGURE OUTPUT decide.lua CONTENT "@script@" @ONLY)
ration_embed(ration-script rn_decide_lua ${CMAKE_CURRENT_BINARY_DIR}/decide.lua)
ration_embed(ration-script rn_heartbeat_lua heartbeat.lua)
