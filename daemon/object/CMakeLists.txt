perfd_library(daemon_object object_client absl::flat_hash_map)
add_dependencies(daemon_object perfd-object)
