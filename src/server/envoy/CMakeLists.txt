pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2>=1.49)
pkg_check_modules(protobuf_c REQUIRED IMPORTED_TARGET libprotobuf-c)
find_program(protoc_PROGRAM protoc REQUIRED)
find_program(protoc_c_PLUGIN protoc-gen-c REQUIRED)

add_custom_command(
  OUTPUT rls.pb-c.c rls.pb-c.h
  COMMAND ${protoc_PROGRAM} --plugin=${protoc_c_PLUGIN} --c_out=.
          --proto_path=${CMAKE_CURRENT_SOURCE_DIR} rls.proto
  DEPENDS rls.proto)

ration_part(envoy STATIC . ration-http PkgConfig::nghttp2 PkgConfig::protobuf_c)
target_sources(ration-envoy PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/rls.pb-c.c)
target_include_directories(ration-envoy SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
