set(generated ${CMAKE_BINARY_DIR}/generated)
set(messages ${generated}/cli/source/pprof.pb.cc)
add_custom_command(
  OUTPUT ${messages} ${generated}/cli/source/pprof.pb.h
  COMMAND protobuf::protoc -I${CMAKE_SOURCE_DIR} --cpp_out=${generated} cli/source/pprof.proto
  DEPENDS pprof.proto)
add_custom_target(pprof_sources DEPENDS ${messages})
add_dependencies(generated pprof_sources)

add_library(pprof_messages STATIC ${messages})
add_dependencies(pprof_messages pprof_sources)
target_link_libraries(pprof_messages PUBLIC perfd_settings protobuf::libprotobuf-lite)
set_target_properties(pprof_messages PROPERTIES UNITY_BUILD OFF)

perfd_library(cli_source cli_client cli_filter cli_fleet pprof_messages PkgConfig::re2)
