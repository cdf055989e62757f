ration_part(script OBJECT . PkgConfig::glib PkgConfig::sodium)

# Redis takes a script as one text and has no `require`. So main.lua gets a function that gives
# each module as a function. A table of them would be built anew in every call.
set(parts "")
function(add_glue name text)
  file(CONFIGURE OUTPUT glue/${name} CONTENT "${text}\n")
  set(parts ${parts} ${CMAKE_CURRENT_BINARY_DIR}/glue/${name} ${ARGN} PARENT_SCOPE)
endfunction()

add_glue(main "return (function(...)" main.lua)
set(before "end)(function(name) if")
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.lua)
list(TRANSFORM modules REPLACE "\\.lua$" "")
list(REMOVE_ITEM modules main heartbeat overrides records)
foreach(module IN LISTS modules)
  add_glue(${module} "${before} name == '${module}' then return function(...)" ${module}.lua)
  set(before "end elseif")
endforeach()
add_glue(end "end end end)")

ration_embed(ration-script rn_decide_lua ${parts})
ration_embed(ration-script rn_heartbeat_lua heartbeat.lua)
