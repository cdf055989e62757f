ration_part(script OBJECT . PkgConfig::glib PkgConfig::sodium)

# Redis takes a script as one text and has no `require`. So main.lua comes after `find_module`, which
# gives each module as a function. A table of them would be built anew in every call.
set(parts "")
function(add_glue name text)
  file(CONFIGURE OUTPUT glue/${name} CONTENT "${text}\n")
  set(parts ${parts} ${CMAKE_CURRENT_BINARY_DIR}/glue/${name} ${ARGN} PARENT_SCOPE)
endfunction()

set(before "local function find_module(name) if")
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.lua)
list(TRANSFORM modules REPLACE "\\.lua$" "")
list(REMOVE_ITEM modules main heartbeat quick_check)
list(PREPEND modules quick_check) # so that it is found first
foreach(module IN LISTS modules)
  add_glue(${module} "${before} name == '${module}' then return function(...)" ${module}.lua)
  set(before "end elseif")
endforeach()
add_glue(main "end end end" main.lua)

ration_embed(ration-script rn_decide_lua ${parts})
ration_embed(ration-script rn_heartbeat_lua heartbeat.lua)
