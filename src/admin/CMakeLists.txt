add_library(ration-admin STATIC
  admin.c attributes_json.c call.c denials_json.c explain.c override_order.c overrides_api.c
  reasons.c status.c)
target_link_libraries(ration-admin PUBLIC ration-monitor ration-protocol)

# The dashboard: its page, and every file of web/ that a browser loads.
set(web ${PROJECT_SOURCE_DIR}/web)
file(GLOB web_files CONFIGURE_DEPENDS RELATIVE ${web} ${web}/*.css ${web}/*.js ${web}/*.svg)
list(REMOVE_ITEM web_files types.js)
set(web_lines "")
foreach(name IN LISTS web_files)
  string(MAKE_C_IDENTIFIER web_${name} symbol)
  ration_embed(ration-admin ${symbol} ${web}/${name})
  string(APPEND web_lines "WEB_FILE(${symbol}, \"${name}\")\n")
endforeach()
ration_embed(ration-admin web_index_html ${web}/index.html)
file(GENERATE OUTPUT dashboard_files.inc CONTENT "${web_lines}")
target_sources(ration-admin PRIVATE dashboard.c)
target_include_directories(ration-admin PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
