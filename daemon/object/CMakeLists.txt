perfd_library(daemon_object proto_object absl::flat_hash_map)
add_subdirectory(helper)
add_dependencies(daemon_object perfd-object)
