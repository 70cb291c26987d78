set(generated ${CMAKE_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
foreach(name stream control)
  add_custom_command(
    OUTPUT ${generated}/proto/${name}.pb.cc ${generated}/proto/${name}.pb.h
    COMMAND protobuf::protoc -I${CMAKE_SOURCE_DIR} --cpp_out=${generated} proto/${name}.proto
    DEPENDS ${name}.proto)
  list(APPEND messages ${generated}/proto/${name}.pb.cc)
endforeach()
add_custom_target(proto_sources DEPENDS ${messages})
add_dependencies(generated proto_sources)

add_library(perfd_messages STATIC ${messages})
add_dependencies(perfd_messages proto_sources)
target_link_libraries(perfd_messages PUBLIC perfd_settings protobuf::libprotobuf-lite)
set_target_properties(perfd_messages PROPERTIES UNITY_BUILD OFF)

perfd_library(perfd_proto perfd_base perfd_messages PkgConfig::zstd ZLIB::ZLIB)

install(FILES stream.proto control.proto DESTINATION ${CMAKE_INSTALL_DATADIR}/perfd/proto)
